import { NO_BYTES, byteLengthOf, cloneRegion, copyRegion, type Region } from '@starloom/memory';
import type { Body } from './transport';

/** A body that came in its frame, whose memory is about to be used again. */
export class InlineBody implements Body {
  readonly byteLength: number;
  readonly priority = 0;

  constructor(readonly region: Region) {
    this.byteLength = byteLengthOf(region);
  }

  keep(): Body {
    return new InlineBody(this.byteLength === 0 ? NO_BYTES : cloneRegion(this.region));
  }

  fetch(into: Region | null, done: () => void): void {
    if (into) copyRegion(this.region, into);
    done();
  }
}

/** A body that lies with another thread. */
export class LentBody implements Body {
  readonly byteLength: number;

  constructor(
    readonly region: Region,
    readonly priority: number,
    private readonly copyAndReturn: (into: Region | null) => void,
  ) {
    this.byteLength = byteLengthOf(region);
  }

  keep(): Body {
    return this;
  }

  fetch(into: Region | null, done: () => void): void {
    this.copyAndReturn(into);
    done();
  }
}
