import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN } from '../support/world.ts';

const read = (path) => readFileSync(join(import.meta.dirname, '../..', path), 'utf8');

test.each(['package-lock.json', 'engine/package-lock.json'])('%s pins by hash, and names no registry', (path) => {
  const entries = Object.entries(JSON.parse(read(path)).packages).filter(([name]) => name);
  expect(entries.filter(([, { resolved, integrity }]) => resolved || !integrity).map(([name]) => name)).toEqual([]);
});

test('the build leaves the binary executable', () => {
  expect(statSync(BIN).mode & 0o111).toBe(0o111);
});

test('the build carries the licences of the libraries that it bundles', () => {
  for (const library of ['commander', 'diff', 'yaml'])
    expect(read('dist/main.notices.txt')).toContain(read(`node_modules/${library}/LICENSE`).trim());
  expect(read('dist/engine-host.notices.txt')).toContain('@huggingface/jinja');
});
