// Bundles the client and the pages into `public`, which the server embeds. With `--check`, it only compares.

import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const credit = (name: string) => `${name}\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8').trim()}`;
const banner = `/*! Heronry, MIT or Apache-2.0. Replays are read with these:\n\n${['fzstd', '@noble/hashes'].map(credit).join('\n\n')}\n*/`;

for (const [name, entry] of Object.entries({
  heronry: 'client/index',
  play: 'play/main',
  dashboard: 'dashboard/main',
})) {
  const { outputFiles } = await build({
    entryPoints: [`src/${entry}.ts`],
    outfile: `public/${name}.js`,
    banner: { js: banner.replaceAll('\r', '') },
    bundle: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    lineLimit: 200,
    write: false,
  });
  for (const { path, text } of outputFiles) {
    if (!process.argv.includes('--check')) writeFileSync(path, text);
    else if (readFileSync(path, 'utf8') !== text) throw new Error(`public/${name}.js is stale; run \`npm run build\``);
  }
}
