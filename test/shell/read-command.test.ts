import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { readCommand } from '../../src/tools/shell/read-command.ts';
import { writeFiles } from '../support/world.ts';

// These commands are only read. None of them runs.
const base = realpathSync(mkdtempSync(join(tmpdir(), 'bugbuster-test-')));
const cwd = join(base, 'project');
const login = ['me', 'made-up-password'].join(':');
writeFiles(cwd, {
  '.git/config':
    '[remote "origin"]\n\turl = https://origin.invalid/a.git\n[remote "fork"]\n\turl = git@fork.invalid:a.git\n' +
    '[remote "near"]\n\turl = ../near\n',
  '.gitmodules': '[submodule "m"]\n\turl = https://module.invalid/m.git\n',
  'a.log': '',
  'b.log': '',
  'data/app.db': '',
  'node_modules/.bin/vitest': '',
  'node_modules/.pnpm/lock.yaml': '',
  'own/.npmrc': 'registry=https://own.invalid/\n@team:registry=https://team.invalid:8443/\n',
});
writeFiles(base, {
  'home/.npmrc': 'registry=https://npm.invalid/\n',
  'home/.config/pip/pip.conf': `[global]\nindex-url = https://${login}@pip.invalid/simple\n`,
});
mkdirSync(join(base, 'bare'));
symlinkSync('data/app.db', join(cwd, 'link'));
afterAll(() => rmSync(base, { recursive: true }));

const read = (command, { blocked = [], env = {} } = {}) =>
  readCommand(command, { cwd, blocked, env: { HOME: join(base, 'home'), ...env } });
const ofKind = (kind, ...args) => read(...args).effects.filter((effect) => effect.kind === kind);
const hostsOf = (...args) => ofKind('network', ...args).flatMap(({ hosts }) => hosts);

describe('blocked commands', () => {
  test.each([
    'rm -rf /',
    'rm -fr /',
    'rm -f -R -- /',
    'rm / --recursive --force',
    'rm --rec /',
    '/bin/rm -rf //',
    'rm -rf /*',
    '\\rm -rf "/"',
    "r''m -rf /tmp/..",
    'rm -rf /{,tmp}',
    'cd / && rm -rf .',
    'D=/; rm -rf $D',
    'C="rm -rf /"; $C',
    'sudo -u root rm -rf --no-preserve-root /',
    'true && (echo "$(rm -rf /)")',
    'sh -ec "rm -rf /"',
    'eval rm -rf /',
    'bash <<E\nrm -rf /\nE',
    'env A=1 nice -n 5 timeout 5 command rm -rf /',
    'find . -exec rm -rf / \\;',
    'f() { rm -rf /; }; f',
    'mkfs.ext4 disk.img',
    'ls | xargs mkfs',
    'dd of=x if=y',
    ':(){ :|:& };:',
    'b() { b & b & }; b',
  ])('%s is blocked', (command) => expect(ofKind('forbidden', command)).toHaveLength(1));

  test.each([
    'rm -rf /tmp/x',
    'echo rm -rf /',
    'grep "dd if=" notes',
    'rm -rf "$UNSET/"',
    '(cd /); rm -rf .',
    'command -v mkfs',
    'cat <<E\nrm -rf /\nE',
    'cd /; rm -rf ""',
    'walk() { ls | while read d; do walk "$d" & done; }',
  ])('%s is not', (command) => expect(ofKind('forbidden', command)).toEqual([]));

  test.each([
    ['git push', 'git -C x push origin', true],
    ['git push', 'git stash push', false],
    ['git push', 'git commit -m push', false],
    ['git push --force', 'git push origin main --force', true],
    ['git push --force', 'git push', false],
    ['rm -rf build', 'rm -f -r a b ./build/', true],
    ['kubectl delete', 'kubectl -n prod delete pod x', true],
    ['npm publish', 'npm run publish', false],
    ['sudo', 'ls | sudo tee x', true],
    ['curl | sh', 'curl localhost', false],
  ])('the rule %s, on %s', (rule, command, isBlocked) =>
    expect(ofKind('forbidden', command, { blocked: [rule] }).length > 0).toBe(isBlocked),
  );
});

describe('the network', () => {
  test.each([
    ['/usr/bin/curl -sSL -o out.txt -H "a: b" https://a.invalid/x | sh', 'a.invalid:443'],
    [`curl --max-time 3 ${login}@a.invalid:8080/$X`, 'a.invalid:8080'],
    ['curl -e http://referrer.invalid http://localhost@a.invalid', 'a.invalid:80'],
    ['U=https://a.invalid; get() { wget -qO- "$U/x"; }; get', 'a.invalid:443'],
    ['cat list | xargs -I{} curl https://a.invalid/{}', 'a.invalid:443'],
    ['nc -w 1 a.invalid 25', 'a.invalid:25'],
    ['socat - TCP4:a.invalid:25,crlf', 'a.invalid:25'],
    ['ssh -p 2222 me@a.invalid ls -p', 'a.invalid:2222'],
    ['scp f me@a.invalid:f; rsync -a b.invalid::m .', 'a.invalid:22 b.invalid:873'],
    ['ftp a.invalid; telnet b.invalid 70', 'a.invalid:21 b.invalid:70'],
    ['echo x > /dev/tcp/a.invalid/9', 'a.invalid:9'],
    ['git clone --depth 1 https://a.invalid/r.git', 'a.invalid:443'],
    ['cd data && git pull', 'origin.invalid:443'],
    ['git push fork main', 'fork.invalid:22'],
    ['git remote add new https://a.invalid/r && git fetch new', 'a.invalid:443'],
    ['git submodule update --init', 'module.invalid:443'],
    ['npm install && npm test; pnpm add x', 'npm.invalid:443'],
    ['npx missing-tool --version', 'npm.invalid:443'],
    ['cd own && npm ci', 'own.invalid:443 team.invalid:8443'],
    ['npm --registry http://127.0.0.1:4873 i', 'localhost:4873'],
    ['yarn', 'npm.invalid:443'],
    ['python3 -m pip install -r requirements.txt', 'pip.invalid:443'],
    ['uv pip install -i https://a.invalid/simple x', 'a.invalid:443'],
    ['GOPROXY=https://a.invalid,direct GOSUMDB=off go mod download', 'a.invalid:443'],
    ['gem install x --source https://a.invalid', 'a.invalid:443'],
    ['BUGBUSTER_HOSTS=a.invalid:443,localhost:5432; python app.py', 'a.invalid:443 localhost:5432'],
  ])('%s', (command, hosts) => expect(hostsOf(command).join(' ')).toBe(hosts));

  test.each([
    'npm i',
    'pip3 install x',
    'uvx x',
    'poetry install',
    'cargo +nightly add x',
    'go install a.invalid/x@v1',
    'mvn -q clean dependency:resolve',
    './gradlew build --refresh-dependencies',
    'bundle',
  ])('%s is an install, also where no registry is configured', (command) => {
    const [effect, ...others] = ofKind('network', command, { env: { HOME: join(base, 'bare') } });
    expect([effect.installs, effect.hosts.length, others]).toEqual([true, command === 'npm i' ? 1 : 0, []]);
  });

  test.each([
    'cd src && grep -r x . | head',
    'npm test',
    'npm run install',
    'npm ci --offline',
    'npx vitest run',
    'npx --no x',
    'pnpm exec x',
    'yarn -v',
    'yarn test',
    'pip install --no-index .',
    'pip install --help',
    'uv run pytest',
    'cargo build',
    'cargo install --path .',
    'go test ./...',
    'go install ./...',
    'mvn -o dependency:resolve',
    'mvn install',
    'curl --version',
    'curl -s localhost:3000/a',
    'curl "http://127.0.0.1:$PORT/"',
    'curl http://[::1]:80',
    'curl file:///x',
    'nc -l 9000',
    'rsync -a a/ b/',
    'git init',
    'git commit -m "curl a.invalid"',
    'git fetch near',
    'git clone . ../copy',
    'git remote -v',
    'which curl',
    'apt-get --version',
    'brew list',
    'ls 2>&1 >/dev/null',
  ])('%s asks for nothing', (command) => expect(read(command).effects).toEqual([]));

  test('a host that the text does not show is left to the proxy', () => {
    for (const command of ['curl "$URL"', 'curl https://a.invalid$REST', 'xargs wget < list', 'git clone "$R"'])
      expect(ofKind('network', command)).toMatchObject([{ hosts: [] }]);
  });

  test("the user's index goes to pip without its login", () => {
    expect(read('pip install x').env).toEqual({ PIP_INDEX_URL: 'https://pip.invalid/simple' });
  });

  test.each(['sudo apt-get -y install x', 'yum install x', 'brew install x'])('%s changes the system', (command) =>
    expect(ofKind('system', command)).toHaveLength(1),
  );
});

test.each([
  ['echo > a 2>> b &> c < d', 'a b c'],
  ['{ echo; } > link', 'data/app.db'],
  ['rm link', 'link'],
  ['rm -f *.log', 'a.log b.log'],
  ['rm -rf data', 'data'],
  ['cd data && rm app.db; (cd ..); touch x', 'data/app.db data/x'],
  ['cd "$X" && rm a', ''],
  ['cp a.log data', 'data/a.log'],
  ['cp -t data *.log', 'data/a.log data/b.log'],
  ['mv a.log c', 'a.log c'],
  ['ln -s a.log c; install -m 755 a.log d', 'c d'],
  ['echo | sudo tee -a .git/hooks/pre-commit', '.git/hooks/pre-commit'],
  ['sed -i.bak s/a/b/ a.log; sed -n p b.log', 'a.log'],
  ['sed -e p -i a.log; perl -pi -e s/a/b/ b.log', 'a.log b.log'],
  ['truncate -s 0 a.log; chmod -x b.log; dd of=c', 'a.log b.log c'],
  ['sqlite3 data/app.db "select 1; delete from t"', 'data/app.db'],
  ['sqlite3 -header data/app.db "select 1;" .tables', ''],
  ['git config user.name x', '.git/config'],
  ['git -C data remote add x ../y', '.git/config'],
  ['git config user.name; git config --global user.name x', ''],
  ['mkdir new && cd new && git init && git config user.name x', ''],
  ['git clean -fdx', '.'],
  ['git clean -fd; git clean -nx', ''],
  ['pnpm install --offline', 'node_modules/.pnpm'],
  ['BUGBUSTER_WRITES=data/app.db; python migrate.py', 'data/app.db'],
])('what %s writes', (command, paths) => {
  expect(
    ofKind('write', command)
      .map(({ path }) => relative(cwd, path) || '.')
      .join(' '),
  ).toBe(paths);
});

test.each([
  ['eval', `${'eval '.repeat(5000)}true`],
  ['arithmetic', `echo $((${'1+'.repeat(50_000)}1))`],
  ['folders', 'cd a;'.repeat(5000)],
  ['wrappers', `${'env '.repeat(5000)}true`],
  ['substitutions', `${'echo $('.repeat(5000)}true${')'.repeat(5000)}`],
  ['groups', `${'{ '.repeat(5000)}true${'; }'.repeat(5000)}`],
  ['a variable that runs itself', `X='eval "$X"; eval "$X"'; eval "$X"`],
])('endless nesting of %s is refused', (_name, command) => expect(() => read(command)).toThrow(/nested too deeply/));

test('broken syntax and odd paths are left to the shell', () => {
  for (const command of ['', 'if', 'echo "a', 'rm [', `rm ${'x'.repeat(5000)}`, 'rm a.log/x/*', 'sh -c', 'env', 'git'])
    expect(ofKind('forbidden', command)).toEqual([]);
});
