import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KEY_LINES, PRIVATE_KEY, project, refusal, TOKEN } from './project.ts';

const SOURCE = `url = "a"\ntoken = "${TOKEN}"\nport = 1\n`;

test('search shows nothing of a secret file, whatever the glob or path', async () => {
  const files = { '.env': 'hit', 'a/.ENV.local': 'hit', '.aws/config': 'hit', hidden: 'hit', '.env.example': 'hit' };
  const app = project(files, { isHidden: (path) => path.endsWith('/hidden') });
  symlinkSync('.env', app.path('link'));
  for (const glob of [undefined, '*', '.env*', '**/.*', '!x']) {
    expect(await app.search({ pattern: 'hit', glob })).toBe('.env.example:1:hit');
  }
  for (const path of ['.env', '.aws', 'hidden', 'link']) {
    expect(await refusal(app.search({ pattern: 'hit', path }))).toContain('secret');
  }
});

test('search answers a right and a wrong guess at a secret alike', async () => {
  const { search } = project({ f: `${SOURCE}${PRIVATE_KEY}\nlast` });
  const wrong = await search({ pattern: 'ghp_zz' });
  for (const pattern of [TOKEN.slice(0, 6), `token = "${TOKEN.slice(0, 6)}`, KEY_LINES[5]]) {
    expect(await search({ pattern })).toBe(wrong);
  }
  expect(await search({ pattern: 'token.*|last' })).toBe('f:2:token = "[REDACTED]"\nf:18:last');
});

test('edit answers a right and a wrong guess at a secret alike', async () => {
  const app = project({ f: SOURCE });
  const guess = (old) => refusal(app.edit({ path: 'f', old, new: 'x' }));
  expect(await guess('token = "ghp_a1')).toBe(await guess('token = "ghp_zz'));
  expect(await guess('\ttoken = "ghp_a1')).toBe(await guess('\ttoken = "ghp_zz'));
  expect(await guess('q7R8"\nport = 1')).toBe(await guess('zzzz"\nport = 1'));
  expect(await guess('token = "ghp_zz')).toContain('token = "[REDACTED]"');
});

test('a mark is never written, and the model is told how to edit around it', async () => {
  const app = project({ f: SOURCE });
  const shown = await app.read({ path: 'f' });
  for (const call of [
    () => app.write({ path: 'f', content: shown }),
    () => app.write({ path: 'copy', content: shown }),
    () => app.edit({ path: 'f', old: 'token = "[REDACTED]"', new: 'key = "[REDACTED]"' }),
    () => app.edit({ path: 'f', old: 'port = 1', new: 'port = "[REDACTED]"' }),
  ]) {
    expect(await refusal(call())).toContain('before or after it');
  }
  expect(await app.edit({ path: 'f', old: 'token = "', new: 'key = "' })).toContain('key = "[REDACTED]"');
  expect(app.text('f')).toBe(SOURCE.replace('token', 'key'));
});

test('a mark that the file really holds can be edited', async () => {
  const app = project({ f: 'mask = "[REDACTED]"\n' });
  await app.edit({ path: 'f', old: 'mask = "[REDACTED]"', new: 'MASK = "[REDACTED]"' });
  expect(app.text('f')).toBe('MASK = "[REDACTED]"\n');
});

test('the middle of a private key stays hidden in a page, a hint and a diff', async () => {
  const app = project({ f: `${PRIVATE_KEY}\nconst after = 1;\n` });
  expect(await app.read({ path: 'f', offset: 5, limit: 2 })).toMatch(/^\[REDACTED\]\n\[REDACTED\]\n\[Lines 5-6 of 15/);
  expect(await refusal(app.edit({ path: 'f', old: 'const after = 2;', new: '' }))).toMatch(
    /:\n\[REDACTED\]\nconst after/,
  );
  const { diff } = await app.run(await app.plan('edit', { path: 'f', old: 'after', new: 'later' }));
  expect(diff).toContain(' [REDACTED]\n-const after');
  expect(diff).not.toContain('Qk9EWQ');
});

test('no cut of a long line leaves half a secret', async () => {
  const app = project();
  for (const gap of [160, 185, 220, 480, 490]) {
    app.put('f', `start${' '.repeat(gap)}${TOKEN}${' x'.repeat(5000)}`);
    const outputs = [
      await app.read({ path: 'f' }),
      await app.search({ pattern: 'start' }),
      await app.edit({ path: 'f', old: 'start', new: 'begin' }),
    ];
    expect(outputs.join()).not.toContain('ghp');
  }
});
