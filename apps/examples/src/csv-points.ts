import { readFile } from 'node:fs/promises';
import { parse } from 'csv-parse/sync';
import { UsageError, type Matrix } from '@starloom/runtime';

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Such as 1,5 or 1 000. It is refused, where text would be left out. */
const NUMBER_SPELT_OTHERWISE = /^[+-]?\d[\d.,;'\s]*$/;

/** Not a spreadsheet's error, such as #DIV/0! or #N/A, whose row would be lost in silence. */
const COMMENT = /^#(?!N\/A$|[A-Z/0]+[!?]$)/;

/** The label of a spreadsheet's last line, which would pass for a distant point. */
const TOTAL = /^(grand )?(total|sum)s?:?$/i;

const isNumeric = (cell: string): boolean => NUMBER.test(cell) || NUMBER_SPELT_OTHERWISE.test(cell);

interface Row {
  readonly record: string[];
  readonly info: { readonly lines: number };
}

async function readRows(file: string): Promise<Row[]> {
  try {
    const bytes = await readFile(file);
    const delimiter = [';', '\t'].find((mark) => bytes.subarray(0, bytes.indexOf('\n')).includes(mark)) ?? ',';
    const lenient = { bom: true, trim: true, relax_column_count: true, skip_records_with_empty_values: true };
    const options = { ...lenient, relax_quotes: true, record_delimiter: ['\r\n', '\n', '\r'], delimiter, info: true };
    return (parse(bytes, options) as unknown as Row[]).filter(({ record }) => !COMMENT.test(record[0]));
  } catch (error) {
    throw new UsageError(`${file} cannot be read as CSV: ${(error as Error).message}`);
  }
}

/** A point for each line. Headers, and columns that hold no number, are left out. */
export async function readPoints(file: string): Promise<Matrix> {
  const all = await readRows(file);
  const first = all.findIndex(({ record }) => record.some(isNumeric));
  if (first < 0) throw new UsageError(`${file} has no numbers, separated by commas, semicolons or tabs.`);
  const rows = all.slice(first);
  const width = rows[0].record.length;
  const columns = [...rows[0].record.keys()].filter((column) => rows.some(({ record }) => isNumeric(record[column])));
  const data = new Float64Array(rows.length * columns.length);
  rows.forEach(({ record, info }, row) => {
    const refuse = (problem: string): never => {
      throw new UsageError(`${file}, line ${info.lines}: ${problem}.`);
    };
    if (record.length !== width) refuse(`it has ${record.length} columns, but line ${rows[0].info.lines} has ${width}`);
    if (row === rows.length - 1 && TOTAL.test(record[0])) refuse('it holds totals, and is no point. Remove it');
    columns.forEach((column, axis) => {
      const value = NUMBER.test(record[column]) ? Number(record[column]) : NaN;
      if (!Number.isFinite(value))
        refuse(`column ${column + 1} needs a number such as -1234.5, not ${JSON.stringify(record[column])}`);
      data[row * columns.length + axis] = value;
    });
  });
  return { data, rows: rows.length, cols: columns.length, stride: columns.length };
}
