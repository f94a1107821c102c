import { open } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { PassThrough, pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UsageError, messageOf } from '@starloom/diagnostics';
import { MatrixMarketParser } from './matrix-market-parser';

/** A list of entries, counting from 0. Entries at one place add up. */
export interface SparseMatrix {
  readonly rows: number;
  readonly cols: number;
  /** If so, only entries on and below the diagonal are listed. */
  readonly symmetric: boolean;
  readonly rowIndices: Int32Array;
  readonly colIndices: Int32Array;
  readonly values: Float64Array;
}

const GZIP_MAGIC = 0x1f8b;

/** Reads a Matrix Market file, gzipped or not. */
export async function readMatrixMarket(file: string | URL): Promise<SparseMatrix> {
  const parser = new MatrixMarketParser();
  try {
    await forEachLine(file, (line) => parser.read(line));
    return parser.end();
  } catch (error) {
    if (error instanceof UsageError) throw new UsageError(`${String(file)}: ${error.message}`);
    const damaged = String((error as NodeJS.ErrnoException).code).startsWith('Z_');
    const problem = damaged ? `the gzip data is damaged or cut off after line ${parser.line}` : 'it cannot be read';
    throw new UsageError(`${String(file)}: ${problem} (${messageOf(error)}).`, { cause: error });
  }
}

async function forEachLine(file: string | URL, visit: (line: string) => void): Promise<void> {
  const handle = await open(file);
  try {
    // Read in order, with no seeking, so that a pipe serves too.
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(2), 0, 2, null);
    const bytes = handle.createReadStream({ autoClose: false });
    bytes.unshift(buffer.subarray(0, bytesRead));
    const text = buffer.readUInt16BE() === GZIP_MAGIC ? createGunzip() : new PassThrough();
    // The pipeline passes an error of the file's on to the text, and so to its lines.
    pipeline(bytes, text, () => {});
    const lines = createInterface({ input: text, crlfDelay: Infinity });
    // By events, since a promise for each line would take a third of the time.
    await new Promise((resolve, reject) => {
      lines.on('close', resolve).on('error', reject);
      lines.on('line', (line) => {
        try {
          visit(line);
        } catch (error) {
          reject(error);
          lines.close();
        }
      });
    });
  } finally {
    await handle.close();
  }
}
