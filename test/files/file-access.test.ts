import { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/base/errors.ts';
import { project } from './project.ts';

function linkedProject() {
  const app = project({ 'src/a': '', '.env': '', '.ssh/config': '', '../app-old/a': '' });
  const links = {
    out: '../app-old',
    in: 'src',
    'src/up': '..',
    env: '.env',
    gone: '../app-old/new',
    soon: 'src/new',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, app.path(name));
  return app;
}

test.each([
  ['../app-old/a', 'outside'],
  ['out/a', 'outside'],
  ['out/new/deep', 'outside'],
  ['gone', 'outside'],
  ['src/up/out', 'outside'],
  ['/etc/passwd', 'outside'],
  ['env', 'secret'],
  ['.ssh/new', 'secret'],
  ['.BugBuster/notes', 'secret'],
  ['src/a/x.pem', 'secret'],
  ['loop', 'ELOOP'],
  ['~/notes', 'not expanded'],
  ['a\0b', 'NUL'],
])('%j is refused: %s', (path, reason) => {
  expect(() => linkedProject().access.resolve(path, 'write')).toThrow(reason);
});

test('links inside the project, dangling ones too, resolve to their target', () => {
  const { access, path } = linkedProject();
  expect(access.resolve('in/up/in/a', 'read')).toBe(path('src/a'));
  expect(access.resolve('soon', 'write')).toBe(path('src/new'));
  expect(access.resolve('../app/.env.example', 'write')).toBe(path('.env.example'));
});

test('a folder with the name of a secret file is an ordinary folder', () => {
  const { access, path } = project({ '.env/bin/python': '' });
  expect(access.resolve('.env', 'read')).toBe(path('.env'));
});

test('links that each name two more are given up on', () => {
  const { access, path } = project();
  for (let link = 0; link < 35; link++) symlinkSync(`none/../l${link + 1}/../l${link + 1}`, path(`l${link}`));
  expect(() => access.resolve('l0', 'read')).toThrow('ELOOP');
});

test('any path that is accepted lands inside the project, and on no secret', () => {
  const { access, root } = linkedProject();
  const part = fc.constantFrom(...'.. . app app-old APP src in up out gone soon loop env .env .ssh a new'.split(' '));
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 5 }), (parts) => {
      let path = '';
      try {
        path = access.resolve(parts.join('/'), 'write');
      } catch (error) {
        return void expect(error).toBeInstanceOf(Refusal);
      }
      accepted++;
      expect(`${path}/`.startsWith(`${root}/`)).toBe(true);
      expect(path).not.toMatch(/\/\.env$|\/\.ssh/);
      // The kernel is the judge of where a write would land.
      if (existsSync(path)) return void expect(realpathSync(path)).toBe(path);
      if (/\/(src\/a|\.env)\//.test(path)) return;
      const created = mkdirSync(path.slice(0, path.lastIndexOf('/')), { recursive: true });
      writeFileSync(path, '');
      expect(realpathSync(path)).toBe(path);
      rmSync(created ?? path, { recursive: true });
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(accepted).toBeGreaterThan(100);
});

test('a secret name is refused in any letter case', () => {
  const { access } = project();
  const names = [
    '.env',
    '.env.local',
    'a/tls.pem',
    'id_rsa',
    'credentials.json',
    'service-account-1.json',
    '.netrc',
    '.aws/x',
  ];
  fc.assert(
    fc.property(fc.mixedCase(fc.constantFrom(...names)), (name) => {
      expect(() => access.resolve(name, 'read')).toThrow('secret');
    }),
    { seed: 2 },
  );
});
