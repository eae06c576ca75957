import { build } from 'esbuild';

/** Makes modules that Node can run of TypeScript files in tests/web, and gives their paths. */
export async function bundleForNode(sources) {
  const { metafile } = await build({
    entryPoints: sources,
    outdir: 'dist/tests',
    outbase: '../tests/web',
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node18',
    sourcemap: 'inline',
    external: ['playwright-core'],
    nodePaths: ['node_modules'],
    define: { REPOSITORY: JSON.stringify(new URL('../..', import.meta.url).href) },
    metafile: true,
  });
  return Object.keys(metafile.outputs);
}
