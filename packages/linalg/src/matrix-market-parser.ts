import { UsageError, plural, show } from '@starloom/diagnostics';
import type { SparseMatrix } from './matrix-market';

const FORMATS = ['coordinate', 'array'];
const FIELDS = ['real', 'double', 'integer', 'pattern'];
const SYMMETRIES = ['general', 'symmetric', 'skew-symmetric'];
const MAX_COUNT = 2 ** 31 - 1;
const [SPACE, PERCENT, ZERO] = Buffer.from(' %0');
/** Fortran writes its exponents with a D. */
const REAL = /^[+-]?(\d+(\.\d*)?|\.\d+)([ed][+-]?\d+)?$/i;

interface Banner {
  readonly dense: boolean;
  readonly field: string;
  readonly symmetry: string;
}

interface Size {
  readonly rows: number;
  readonly cols: number;
  readonly entries: number;
}

/** Takes the lines of a Matrix Market file in turn. Memory grows with what it has read, not with what is declared. */
export class MatrixMarketParser {
  line = 0;
  private banner: Banner | undefined;
  private size: Size | undefined;
  private found = 0;
  private firstSurplusLine = 0;
  private kept = 0;
  private rowIndices = new Int32Array(1024);
  private colIndices = new Int32Array(1024);
  private values = new Float64Array(1024);
  /** Where the next value of an array goes. */
  private row = 0;
  private col = 0;
  /** In a file that lists one triangle: which, and the line that first showed it. */
  private triangle: { above: boolean; line: number } | undefined;

  read(line: string): void {
    this.line++;
    const text = line.trim();
    if (text === '') return;
    if (!this.banner) return void (this.banner = this.readBanner(text));
    const words = wordsOf(text);
    if (words.length === 0) return;
    if (!this.size) this.size = this.readSize(words, this.banner);
    else if (!this.banner.dense) this.readEntry(words, this.banner, this.size);
    else for (const word of words) this.readElement(word, this.banner, this.size);
  }

  end(): SparseMatrix {
    const { banner, size, found, kept } = this;
    if (!banner) throw new UsageError('the file is empty.');
    if (!size)
      throw new UsageError(`the file ends at line ${this.line}, before the line that gives the matrix's size.`);
    if (found !== size.entries) {
      const hint =
        found < size.entries ? 'The file may be cut off.' : `The first too many is on line ${this.firstSurplusLine}.`;
      throw new UsageError(`expected ${size.entries} entries, but found ${found}. ${hint}`);
    }
    return {
      rows: size.rows,
      cols: size.cols,
      symmetric: banner.symmetry === 'symmetric',
      rowIndices: this.rowIndices.slice(0, kept),
      colIndices: this.colIndices.slice(0, kept),
      values: this.values.slice(0, kept),
    };
  }

  private readBanner(text: string): Banner {
    const [, rest] = /^%+\s*matrixmarket\s+matrix\s+(.*)/.exec(text.toLowerCase()) ?? [];
    if (rest === undefined) {
      const hint = text.includes('\0') ? ' The file is not plain text; if it is UTF-16, save it as UTF-8.' : '';
      this.refuse(
        `expected a header such as "%%MatrixMarket matrix coordinate real general", but found ${show(text)}.${hint}`,
      );
    }
    const [format, field, symmetry] = rest.split(/\s+/);
    this.expectOneOf('format', format, FORMATS);
    this.expectOneOf(
      'kind of number',
      field,
      format === 'array' ? FIELDS.filter((each) => each !== 'pattern') : FIELDS,
    );
    this.expectOneOf('symmetry', symmetry, SYMMETRIES);
    return { dense: format === 'array', field, symmetry };
  }

  private readSize(words: string[], { dense, symmetry }: Banner): Size {
    const names = dense ? ['rows', 'columns'] : ['rows', 'columns', 'entries'];
    if (words.length !== names.length)
      this.refuse(`expected the numbers of ${names.join(', ')}, but found ${show(words.join(' '))}.`);
    const [rows, cols, listed] = words.map((word, index) =>
      this.whole(`the number of ${names[index]}`, word, 0, MAX_COUNT),
    );
    if (symmetry !== 'general' && rows !== cols) this.refuse(`a ${symmetry} matrix cannot be ${rows} × ${cols}.`);
    this.row = firstRowOf(0, symmetry);
    const side = rows - this.row;
    return { rows, cols, entries: listed ?? (symmetry === 'general' ? rows * cols : (side * (side + 1)) / 2) };
  }

  private readEntry(words: string[], banner: Banner, size: Size): void {
    const pattern = banner.field === 'pattern';
    if (words.length !== (pattern ? 2 : 3)) {
      const expected = pattern ? 'a row and a column' : 'a row, a column and a value';
      this.refuse(`expected ${expected}, but found ${plural(words.length, 'field')}: ${show(words.join(' '))}.`);
    }
    const row = this.whole('the row', words[0], 1, size.rows) - 1;
    const col = this.whole('the column', words[1], 1, size.cols) - 1;
    const value = pattern ? 1 : this.value(words[2], banner);
    if (banner.symmetry !== 'general' && row !== col) this.expectOneTriangle(col > row, banner);
    if (this.counts(size)) this.add(row, col, value, banner);
  }

  /** An array lists its columns in turn. */
  private readElement(word: string, banner: Banner, size: Size): void {
    const value = this.value(word, banner);
    if (!this.counts(size)) return;
    if (value !== 0) this.add(this.row, this.col, value, banner);
    if (++this.row === size.rows) this.row = firstRowOf(++this.col, banner.symmetry);
  }

  /** Counts an entry, and says whether it was declared. */
  private counts(size: Size): boolean {
    if (this.found === size.entries) this.firstSurplusLine = this.line;
    return ++this.found <= size.entries;
  }

  /** With both triangles there is no telling whether a pair of entries is one value or two. */
  private expectOneTriangle(above: boolean, { symmetry }: Banner): void {
    this.triangle ??= { above, line: this.line };
    if (this.triangle.above === above) return;
    this.refuse(
      `this entry and the one on line ${this.triangle.line} lie on opposite sides of the diagonal, but a ${symmetry} ` +
        'file lists one triangle only. If it lists the whole matrix, declare it "general".',
    );
  }

  private add(row: number, col: number, value: number, { symmetry }: Banner): void {
    if (symmetry === 'symmetric') return this.keep(Math.max(row, col), Math.min(row, col), value);
    this.keep(row, col, value);
    if (symmetry === 'general') return;
    if (row === col && value !== 0) this.refuse('a skew-symmetric matrix has only zeros on its diagonal.');
    this.keep(col, row, -value);
  }

  private keep(row: number, col: number, value: number): void {
    if (this.kept === this.values.length) {
      this.rowIndices = grown(this.rowIndices, Int32Array);
      this.colIndices = grown(this.colIndices, Int32Array);
      this.values = grown(this.values, Float64Array);
    }
    this.rowIndices[this.kept] = row;
    this.colIndices[this.kept] = col;
    this.values[this.kept++] = value;
  }

  private whole(what: string, word: string, min: number, max: number): number {
    const value = wholeOf(word);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    return this.refuse(`${what} must be a whole number from ${min} to ${max}, not ${show(word)}.`);
  }

  private value(word: string, { field }: Banner): number {
    const value = REAL.test(word) ? Number(word) || Number(word.replace(/d/i, 'e')) : NaN;
    if (field === 'integer' ? Number.isInteger(value) : Number.isFinite(value)) return value;
    const hint = word.includes(',') ? ' Write decimals with a point, and no separators.' : '';
    return this.refuse(`${show(word)} is not a ${field === 'integer' ? 'whole' : 'finite'} number.${hint}`);
  }

  private expectOneOf(what: string, word: string | undefined, known: string[]): void {
    if (word !== undefined && known.includes(word)) return;
    this.refuse(
      `the header's ${what} must be one of ${known.join(', ')}, but it is ${word === undefined ? 'missing' : show(word)}.`,
    );
  }

  private refuse(problem: string): never {
    throw new UsageError(`line ${this.line}: ${problem}`);
  }
}

/** Up to any comment. `split` with a pattern would take as long as all the rest. */
function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (let start = 0, end = 0; end <= text.length; end++) {
    const code = end < text.length ? text.charCodeAt(end) : PERCENT;
    const separates = code > SPACE && code < 128 ? code === PERCENT : code === SPACE || /\s/.test(text[end]);
    if (!separates) continue;
    if (end > start) words.push(text.slice(start, end));
    if (code === PERCENT) break;
    start = end + 1;
  }
  return words;
}

/** NaN unless it is a number. */
function wholeOf(word: string): number {
  let value = 0;
  for (let at = 0; at < word.length; at++) {
    const digit = word.charCodeAt(at) - ZERO;
    if (digit < 0 || digit > 9) return REAL.test(word) ? Number(word) : NaN;
    value = 10 * value + digit;
  }
  return value;
}

function firstRowOf(col: number, symmetry: string): number {
  if (symmetry === 'general') return 0;
  return symmetry === 'symmetric' ? col : col + 1;
}

function grown<T extends Int32Array | Float64Array>(array: T, kind: new (length: number) => T): T {
  const larger = new kind(2 * array.length);
  larger.set(array);
  return larger;
}
