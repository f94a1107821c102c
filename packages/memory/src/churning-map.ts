const MIN_DELETIONS_PER_COPY = 64;

/**
 * A map whose entries come and go all the time. V8 links each table of a `Map` to its successor, so once one has grown
 * old, all later ones survive the young collections, with all that they held. A fresh copy ends that chain.
 */
export class ChurningMap<K, V> {
  private entries = new Map<K, V>();
  private deletions = 0;

  get size(): number {
    return this.entries.size;
  }

  get(key: K): V | undefined {
    return this.entries.get(key);
  }

  set(key: K, value: V): void {
    this.entries.set(key, value);
  }

  delete(key: K): void {
    this.entries.delete(key);
    if (++this.deletions < MIN_DELETIONS_PER_COPY + this.entries.size) return;
    this.deletions = 0;
    this.entries = new Map(this.entries);
  }

  /** Oldest first. Until the loop ends, the only change allowed is to delete keys that it has given. */
  keys(): Iterable<K> {
    return this.entries.keys();
  }
}
