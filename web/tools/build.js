// Bundles the page into the folder that is the first argument.
import { build } from 'esbuild';

await build({
  entryPoints: [
    { in: 'src/main.tsx', out: 'app' },
    { in: 'src/styles/app.css', out: 'app' },
    { in: 'src/index.html', out: 'index' },
  ],
  loader: { '.html': 'copy', '.svg': 'dataurl' },
  outdir: process.argv[2] ?? 'dist/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  logLevel: 'warning',
});
