/**
 * The timer of `AbortSignal.timeout` keeps no event loop alive, yet the program goes on when it fires. Node lists no such
 * timers, so this counts those that the calling thread makes from now on. Returns what says whether any has yet to fire.
 */
export function watchTimeoutSignals(): () => boolean {
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  let pending = 0;
  AbortSignal.timeout = (delayMs: number): AbortSignal => {
    const signal = timeout(delayMs);
    pending++;
    // A listener would keep the signal from being collected.
    setTimeout(() => pending--, delayMs).unref();
    return signal;
  };
  return () => pending > 0;
}
