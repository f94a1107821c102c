import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { UsageError } from '@starloom/runtime';

function refuse(file: string, cause: Error): never {
  throw new UsageError(`${file} cannot be written (${cause.message}).`, { cause });
}

/** Before the work, so that a mistyped name does not cost its result. */
export function checkOutput(file: string, inputs: readonly (string | undefined)[] = []): void {
  const real = (name: string): string => (existsSync(name) ? realpathSync(name) : name);
  if (inputs.some((input) => input !== undefined && real(input) === real(file))) {
    throw new UsageError(`The output would overwrite ${file}, which is an input.`);
  }
  try {
    const found = statSync(file, { throwIfNoEntry: false });
    if (found?.isDirectory() || file.endsWith(path.sep)) throw new Error('it is a folder');
    accessSync(found ? file : path.dirname(file) + path.sep, constants.W_OK);
  } catch (error) {
    refuse(file, error as Error);
  }
}

export function writeOutput(file: string, content: Uint8Array | Iterable<string>): Promise<void> {
  return writeFile(file, content).catch((error: Error) => refuse(file, error));
}
