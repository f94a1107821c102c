import type { MpiLibrary } from './library';

const TRANSFER = 'P, int, H, int, int, H, P';

/** MPI's calls that return at once, and leave a request's handle in the array given. The caller holds the lock. */
export class RequestCalls {
  readonly send;
  readonly receive;
  readonly cancel;
  private readonly test;
  private readonly getStatus;
  private readonly flag = new Int32Array(new ArrayBuffer(4));
  private readonly status = new Int32Array(new ArrayBuffer(64));

  constructor(readonly library: MpiLibrary) {
    this.send = library.bind('MPI_Isend', TRANSFER);
    this.receive = library.bind('MPI_Irecv', TRANSFER);
    this.cancel = library.bind('MPI_Cancel', 'P');
    this.test = library.bind('MPI_Test', 'P, P, P');
    this.getStatus = library.bind('MPI_Request_get_status', 'H, P, P');
  }

  /** Frees a request if it has ended, and returns whether it had. */
  finish(request: BigUint64Array): boolean {
    this.test(request, this.flag, this.status);
    return this.flag[0] !== 0;
  }

  hasEnded(request: BigUint64Array): boolean {
    this.getStatus(this.library.handleIn(request), this.flag, this.status);
    return this.flag[0] !== 0;
  }
}
