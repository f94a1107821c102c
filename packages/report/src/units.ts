import { filesize } from 'filesize';

// How the findings and the page write figures.

const TIME_UNITS = [
  ['s', 1e9],
  ['ms', 1e6],
  ['µs', 1e3],
  ['ns', 1],
] as const;

export const bytes = (count: number): string => filesize(count);
export const whole = (count: number): string => Math.round(count).toLocaleString('en');
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
export const percent = (share: number): string => `${(100 * share).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`;

/** With three digits, or as many as tell apart times that lie `step` from each other. */
export function time(ns: number, step?: number): string {
  if (ns === 0) return '0';
  const [unit, size] = TIME_UNITS.find(([, each]) => ns >= each) ?? TIME_UNITS[3];
  const decimals = step ? Math.ceil(Math.log10(size / step) - 1e-9) : 2 - Math.floor(Math.log10(ns / size));
  return `${(ns / size).toFixed(Math.max(0, Math.min(decimals, Math.log10(size))))} ${unit}`;
}
