// Gathers the built workspaces into dist/, the one folder that is published, and makes their imports relative.
import { chmodSync, cpSync, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const UNPUBLISHED = new Set(['bench']);

function relativeImport(file, workspace, entry = 'index') {
  return path.relative(path.dirname(file), `dist/${workspace}/${entry}.js`).replaceAll(path.sep, '/');
}

function gather(workspace) {
  const target = path.join('dist', path.basename(workspace));
  cpSync(path.join(workspace, 'dist'), target, { recursive: true });
  const { type } = JSON.parse(readFileSync(path.join(workspace, 'package.json'), 'utf8'));
  if (type === 'module') writeFileSync(path.join(target, 'package.json'), '{ "type": "module" }\n');
  for (const name of readdirSync(target, { recursive: true }).filter((name) => /\.(js|d\.ts)$/.test(name))) {
    const file = path.join(target, name);
    const text = readFileSync(file, 'utf8');
    writeFileSync(
      file,
      text.replace(/(?<=['"])@starloom\/(\w+)(?:\/(\w+))?(?=['"])/g, (_, imported, entry) =>
        relativeImport(file, imported, entry),
      ),
    );
  }
}

rmSync('dist', { recursive: true, force: true });
for (const group of ['packages', 'apps']) {
  for (const name of readdirSync(group)) {
    // A workspace that has been removed leaves its build behind.
    if (!UNPUBLISHED.has(name) && existsSync(path.join(group, name, 'package.json'))) gather(path.join(group, name));
  }
}
chmodSync('dist/cli/main.js', 0o755);
