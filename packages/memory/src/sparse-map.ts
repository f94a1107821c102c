import { ChurningMap } from './churning-map';

/**
 * A map that mostly holds one entry or none. V8 makes a new table for a `Map` that is filled and emptied again and
 * again, which would cost a small message a fifth of its time.
 */
export class SparseMap<K, V> {
  private key: K | undefined = undefined;
  private value: V | undefined = undefined;
  private others: ChurningMap<K, V> | null = null;

  get empty(): boolean {
    return this.value === undefined && !this.others?.size;
  }

  /** `key` must not be there yet. */
  add(key: K, value: V): void {
    if (this.value !== undefined) return void (this.others ??= new ChurningMap()).set(key, value);
    this.key = key;
    this.value = value;
  }

  get(key: K): V | undefined {
    return this.key === key ? this.value : this.others?.size ? this.others.get(key) : undefined;
  }

  /** Removes an entry, and gives its value. */
  take(key: K): V | undefined {
    if (this.key === key) {
      const { value } = this;
      this.key = this.value = undefined;
      return value;
    }
    const value = this.get(key);
    if (value !== undefined) this.others!.delete(key);
    return value;
  }

  keys(): K[] {
    return [...(this.value === undefined ? [] : [this.key!]), ...(this.others?.keys() ?? [])];
  }
}
