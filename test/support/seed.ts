import * as fc from 'fast-check';

// SEED=… npm test draws other cases.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });
