// node whole-job.js seconds|bytes RANKS PROGRAM ARGS…: what a job takes in all, or the most memory that it holds.
import { launch } from '@starloom/runtime';
import { secondsOf } from './model.js';

const [figure, ranks, program, ...args] = process.argv.slice(2);
const seconds = await secondsOf(() =>
  launch(new URL(`./${program}.js`, import.meta.url), { ranks: Number(ranks), args }),
);
console.log(figure === 'seconds' ? seconds : process.resourceUsage().maxRSS * 1024);
