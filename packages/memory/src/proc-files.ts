import { existsSync, readFileSync } from 'node:fs';

/** The figure after each label in one of Linux's files under /proc. NaN where there is none. */
export function procFigures(file: string, ...labels: string[]): number[] {
  const path = `/proc/${file}`;
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return labels.map((label) => Number(new RegExp(`^${label}\\s*(\\d+)`, 'm').exec(text)?.[1]));
}
