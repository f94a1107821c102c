import { existsSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { ROOT, node, project, starloom } from './support/processes';

const read = (file: string): string => readFileSync(path.resolve(ROOT, file), 'utf8');
const pagesIn = (folder: string): string[] =>
  readdirSync(path.resolve(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => path.join(folder, name));
const PAGES = ['README.md', ...pagesIn('docs'), ...pagesIn('docs/api')];
/** The one that a reader would install. types.test.ts tries the one before. */
const NEWEST_TSC = path.join(ROOT, 'node_modules/typescript-native/bin/tsc');

// An example's first line is a comment: its file's name, or the command that runs it, which ends in that name.
const examples = PAGES.flatMap((page) => {
  const blocks = [...read(page).matchAll(/^```[jt]s\n(\/\/ (.*)\n[^]*?)^```/gm)];
  const files = Object.fromEntries(blocks.map(([, text, heading]) => [heading.split(' ').at(-1), text]));
  return blocks
    .filter(([, , heading]) => heading.includes(' '))
    .map(([, text, heading]) => [page, heading, text, files]);
});

test.each(examples)('%s: %s', async (_, heading, text, files) => {
  const [command, ...args] = heading.split(' ');
  const stdout = [...text.matchAll(/\/\/ → (.*\n)/g)].map(([, line]) => line).join('');
  expect(await { node, starloom }[command](args, { cwd: project(files) })).toEqual({ code: 0, stdout, stderr: '' });
});

test("the examples in TypeScript pass the tutorial's type check", async () => {
  const sources = Object.fromEntries(
    examples.flatMap(([page, , , files]) => Object.entries(files).map(([name, text]) => [`${page}/${name}`, text])),
  );
  const [, settings] = /^```json\n([^]*?)^```/m.exec(read('docs/tutorial.md'));
  const cwd = project({ ...sources, 'package.json': '{ "type": "module" }', 'tsconfig.json': settings });
  symlinkSync(path.join(ROOT, 'node_modules/@types'), path.join(cwd, 'node_modules/@types'));
  expect(await node([NEWEST_TSC], { cwd })).toEqual({ code: 0, stdout: '', stderr: '' });
});

function anchorsIn(text: string): string[] {
  const slug = (heading: string): string =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  return [...text.matchAll(/^#+ (.*)|<a id="(.*?)">/gm)].map(([, heading, id]) => id ?? slug(heading));
}

test('every link within the manual leads somewhere', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/(?<!\\)\]\((?!https:)([^)#\s]*)(?:#([^)\s]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? path.join(ROOT, path.dirname(page), file) : path.join(ROOT, page);
        return !existsSync(target) || (anchor !== undefined && !anchorsIn(read(target)).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('docs/api is what `npm run reference` writes', async () => {
  const out = project({}, { linked: false });
  const args = ['node_modules/typedoc/bin/typedoc', '--options', 'scripts/reference/typedoc.json', '--out', out];
  expect(await node(args, { cwd: ROOT })).toEqual({ code: 0, stdout: '', stderr: '' });
  const contents = (folder: string) => pagesIn(folder).map((page) => [path.basename(page), read(page)]);
  expect(contents('docs/api')).toEqual(contents(out));
});
