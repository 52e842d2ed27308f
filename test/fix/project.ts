import { edit } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

export const SOURCE = `export function add(a, b) {
  return a - b;
}

export function double(n) {
  return n * 2;
}
`;

export const TESTS = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { add, double } from '../src/math.js';

test('adds', () => {
  assert.equal(add(2, 3), 5);
});

test('doubles', () => {
  assert.equal(double(4), 8);
});
`;

export const manifest = (scripts = {}) =>
  JSON.stringify({ type: 'module', scripts: { test: 'node --test', ...scripts } });

export const MEND = edit('src/math.js', 'a - b', 'a + b');

/** A world with `fix`, which plays `steps` through one attempt unless `args` say otherwise. */
export async function fixWorld(options) {
  const world = await createWorld(options);
  return Object.assign(world, {
    async fix(steps, ...args) {
      const run = await world.play(['fix', '--json', '--attempts', '1', ...args], steps);
      return {
        ...run,
        summary: run.events.find(({ type }) => type === 'fix.summary'),
        /** The last message of a request. */
        told: (index) => run.requests.at(index).messages.at(-1).content,
      };
    },
  });
}

/** A Node project with one failing test and one that passes. The configured command spares each run npm's start-up. */
export function buggyProject({ files = {}, config = {}, ...options } = {}) {
  return fixWorld({
    files: { 'package.json': manifest(), 'src/math.js': SOURCE, 'test/math.test.js': TESTS, ...files },
    config: { commands: files['package.json'] ? {} : { test: ['node', '--test'] }, ...config },
    ...options,
  });
}
