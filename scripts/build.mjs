// Bundles the program into dist/.
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import { build as buildPage } from 'vite';
import { writeDeclarations } from './declarations.mjs';
import { notices } from './notices.mjs';
import { ownZod } from './own-zod.mjs';

const root = join(import.meta.dirname, '..');
const dist = join(root, 'dist');
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const entries = {
  bugbuster: 'src/clients/cli/launcher.ts',
  main: 'src/clients/cli/main.ts',
  'engine-host': 'src/models/embedded/host/main.ts',
  'scan-thread': 'src/workspace/undo/scan-thread.ts',
  library: 'src/app/library.ts',
};

// On a busy machine the bundler would warn that its plugins are slow.
const checks = { bundlerTimings: false };

rmSync(dist, { recursive: true, force: true });
const bundles = Object.entries(entries).map(([name, input]) => {
  const [format, ending] = name === 'library' ? ['esm', 'js'] : ['cjs', 'cjs'];
  return build({
    cwd: root,
    input: { [name]: input },
    platform: 'node',
    checks,
    // What the entry shares with lazy chunks stays in the entry, so that a start reads one file.
    preserveEntrySignatures: 'allow-extension',
    plugins: [notices(name), ownZod()],
    // Only packages with native code stay outside the bundle.
    external: Object.keys(dependencies),
    // Left to itself, the bundler only warns of a missing package, and the program fails when it is first needed.
    onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    output: {
      dir: dist,
      format,
      minify: true,
      // One character beyond Latin-1 would double the memory that the source takes.
      charset: 'ascii',
      // The launcher loads `main` as a script, which has no `import()`. The engine is an ES module with top-level await.
      dynamicImportInCjs: name !== 'main',
      entryFileNames: `[name].${ending}`,
      chunkFileNames: `[name]-[hash].${ending}`,
    },
  });
});
const page = buildPage({
  root: join(root, 'web'),
  configFile: false,
  envDir: false,
  logLevel: 'warn',
  plugins: [notices('web')],
  // The page's content security policy allows nothing inline.
  build: {
    rolldownOptions: { checks },
    outDir: join(dist, 'web'),
    emptyOutDir: true,
    assetsDir: '',
    assetsInlineLimit: 0,
    modulePreload: false,
  },
});
await Promise.all([...bundles, page]);
writeDeclarations(join(root, 'src'), 'app/library.ts', join(dist, 'types'));
chmodSync(join(dist, 'bugbuster.cjs'), 0o755);
