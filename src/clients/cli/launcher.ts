#!/usr/bin/env node
import { join } from 'node:path';
import { homePath } from '../../base/home.ts';
import { cachingLoader } from './code-cache.ts';

const args = process.argv.slice(2);
// Each command runs other code, and so has a cache of its own.
const command =
  ['exec', 'fix', 'undo', 'audit', 'serve'].find((name) => args.includes(name)) ??
  (args.length > 0 && !args[0]?.startsWith('-') ? 'other' : 'terminal');
const loader = cachingLoader(import.meta.dirname, join(homePath(process.env), 'cache'), command);
const { main } = loader.load('./main.cjs') as typeof import('./main.ts');

void main(args).then((code) => {
  if (code === 0) loader.save();
  process.exit(code);
});
