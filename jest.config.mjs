// Each of the tests' thousands of processes would parse these, which doubles Node's start. Only npm gets them back.
process.env.CERTS_FOR_NPM ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;

// Threads load modules by themselves, past jest's transform, so tests reach other workspaces through their builds.
export default {
  roots: ['packages', 'test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' }, module: { type: 'commonjs' } }] },
  setupFiles: ['<rootDir>/test/support/seed.ts'],
  // Most tests wait for jobs of their own, so even two cores are better used by two.
  maxWorkers: 2,
  testTimeout: 120_000,
};
