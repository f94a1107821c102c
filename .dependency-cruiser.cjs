// Each workspace may import those named here, and whatever they may.
const LAYERS = {
  diagnostics: [],
  memory: ['diagnostics'],
  scheduler: ['memory'],
  transport: ['memory'],
  comm: ['scheduler', 'transport'],
  coherence: ['comm'],
  forest: ['comm'],
  report: ['diagnostics'],
  runtime: ['coherence', 'forest', 'report'],
  gpu: ['runtime'],
  linalg: ['runtime'],
};

const below = (name) => LAYERS[name].flatMap((lower) => [lower, ...below(lower)]);
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    ...Object.keys(LAYERS).map((name) =>
      rule(
        `${name}-keeps-to-its-layer`,
        { path: `^packages/${name}/` },
        { path: '^(packages|apps)/', pathNot: `^packages/(${name}/|(${below(name).join('|')})/dist/index)` },
      ),
    ),
    rule(
      'packages-have-a-layer',
      { path: '^packages/', pathNot: `^packages/(${Object.keys(LAYERS).join('|')})/` },
      { path: '^(packages|apps)/' },
    ),
    rule(
      'apps-use-the-public-interface',
      { path: '^apps/' },
      { path: '^packages/', pathNot: '^packages/((runtime|linalg|gpu)/dist/index|runtime/dist/host)' },
    ),
    rule('only-the-command-inspects-its-host', { pathNot: '^apps/cli/' }, { path: '^packages/runtime/dist/host' }),
    rule('imports-resolve', {}, { couldNotResolve: true }),
    rule('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
  ],
  options: {
    doNotFollow: { path: '(^|/)(node_modules|dist)/' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['require', 'import', 'node', 'default'] },
  },
};
