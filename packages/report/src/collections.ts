/** Numbers strings. */
export class Names {
  readonly list: string[] = [];
  private readonly numbers = new Map<string, number>();

  numberOf(name: string): number {
    let number = this.numbers.get(name);
    if (number === undefined) this.numbers.set(name, (number = this.list.push(name) - 1));
    return number;
  }
}

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
export const sumOf = <T>(list: readonly T[], figure: (each: T) => number): number => sum(list.map(figure));
/** 0 if there are none. Unlike `Math.max`, it takes any number of them. */
export const most = (numbers: readonly number[]): number => numbers.reduce((top, each) => Math.max(top, each), 0);
