// Bundles the page into the folder that is the first argument.
import { build } from 'esbuild';

await build({
  entryPoints: [
    { in: 'src/main.tsx', out: 'app' },
    { in: 'src/styles/app.css', out: 'app' },
    { in: 'src/index.html', out: 'index' },
    { in: 'src/icon.svg', out: 'icon' },
  ],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: process.argv[2] ?? 'dist/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  logLevel: 'warning',
});
