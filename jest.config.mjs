// Each of the tests' thousands of processes would parse these, which doubles Node's start. Only npm gets them back.
process.env.CERTS_FOR_NPM ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;

// Jest's own `require` cannot load these.
const ES_MODULES = '/node_modules/(fast-check|p-queue)/';

// Threads load modules by themselves, past jest's transform, so tests reach other workspaces through their builds.
export default {
  roots: ['packages', 'test'],
  testMatch: ['**/*.test.ts'],
  transform: { [`\\.ts$|${ES_MODULES}`]: ['@swc/jest', { jsc: { target: 'esnext' }, module: { type: 'commonjs' } }] },
  transformIgnorePatterns: [`^(?!.*${ES_MODULES}).*/node_modules/`],
  setupFiles: ['<rootDir>/test/support/seed.ts'],
  // Most tests wait for jobs of their own, so even two cores are better used by two.
  maxWorkers: 2,
  testTimeout: 120_000,
};
