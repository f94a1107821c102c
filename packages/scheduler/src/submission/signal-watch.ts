/** Calls back for each item whose signal fires. A signal has one listener however many share it, and none once they are gone. */
export class SignalWatch<Item> {
  private readonly bySignal = new WeakMap<AbortSignal, { items: Set<Item>; listener: () => void }>();

  constructor(private readonly onAbort: (item: Item) => void) {}

  /** The signal has yet to fire. */
  add(signal: AbortSignal, item: Item): void {
    let watch = this.bySignal.get(signal);
    if (!watch) {
      const items = new Set<Item>();
      watch = { items, listener: () => items.forEach((each) => this.onAbort(each)) };
      this.bySignal.set(signal, watch);
      signal.addEventListener('abort', watch.listener);
    }
    watch.items.add(item);
  }

  delete(signal: AbortSignal, item: Item): void {
    const watch = this.bySignal.get(signal);
    if (!watch?.items.delete(item) || watch.items.size > 0) return;
    signal.removeEventListener('abort', watch.listener);
    this.bySignal.delete(signal);
  }
}
