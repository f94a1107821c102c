import path from 'node:path';
import ts from 'typescript';
import { ROOT, node, project } from './support/processes';

// A name that has been released stays. Add one here only with its place in the manual.
const PUBLIC = {
  starloom: {
    values: `ANY DeadlockError RankError StarloomError TaskError UsageError WasmKernels codelet createRuntime halo launch
      reportFromTrace starForest`,
    types: `AllToAllOptions ArrayOperation Codelet CodeletOptions Communicator Csr DataOptions Dense ErrorCode ForestGraph
      ForestMethod ForestOptions Grid GridHaloOptions Halo HaloOptions Handle HandleOptions In Incoming LaunchOptions
      LocalRuntime LogLevel Logger Matrix MatrixInput Mode Move NodeOptions Operand Operation Outgoing PartOptions
      PartitionOptions PlacedHandle Prediction RankSelector ReadonlyCsr ReadonlyMatrix ReadonlyTensor ReadonlyTypedArray
      ReceiveOptions Received Reducer Reduction RegisterOptions RowSplit Runtime RuntimeEvents RuntimeOptions
      ScalarOperation SendOptions StarForest Stats Task TaskOptions Tensor TensorInput Transfer TransferEvent TypedArray
      TypedArrayConstructor Value WatchOptions`,
  },
  'starloom/linalg': {
    values: 'TiledMatrix addProduct cholesky logDeterminant multiply readMatrixMarket resolveKernels solveTriangular',
    types: 'KernelsChoice KernelsName KernelsOptions MultiplyOptions SolveOptions SparseMatrix Structure TilingOptions',
  },
  'starloom/gpu': {
    values: 'configureGpu gpuCodelet listDevices',
    types: 'DeviceInfo Extent GpuOptions HandleType Scalar Shader Workgroups',
  },
};

const names = (list: string): string[] => list.split(/\s+/).sort();

function declaredBy(entry: string): string[] {
  const file = require.resolve(entry).replace(/\.js$/, '.d.ts');
  const program = ts.createProgram([file], { noLib: true, noResolve: true, types: [] });
  const checker = program.getTypeChecker();
  return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map(({ name }) => name);
}

test.each(Object.entries(PUBLIC))('%s exports these names and no others', async (entry, { values, types }) => {
  const script = `const keys = (module) => Object.keys(module).filter((key) => !/^(default|__esModule|module.exports)$/.test(key)).sort();
    import('${entry}').then((imported) => console.log(JSON.stringify([keys(imported), keys(require('${entry}'))])));`;
  const { stdout } = await node(['main.cjs'], { cwd: project({ 'main.cjs': script }) });
  expect(JSON.parse(stdout)).toEqual([names(values), names(values)]);
  expect(declaredBy(entry).sort()).toEqual(names(`${values} ${types}`));
});

test('nothing else in the package can be imported', async () => {
  expect(Object.keys(require(path.join(ROOT, 'package.json')).exports)).toEqual([
    '.',
    './linalg',
    './gpu',
    './package.json',
  ]);
  const { stderr } = await node(['-e', 'require("starloom/dist/scheduler/index.js")'], { cwd: project({}) });
  expect(stderr).toContain('ERR_PACKAGE_PATH_NOT_EXPORTED');
});
