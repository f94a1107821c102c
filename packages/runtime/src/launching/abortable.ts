/** Calls `onAbort` if the signal fires before `work` has ended. */
export async function abortable<T>(
  work: Promise<T>,
  signal: AbortSignal | undefined,
  onAbort: (reason: unknown) => void,
): Promise<T> {
  const abort = (): void => onAbort(signal!.reason);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  try {
    return await work;
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
