// Needs pip, Go, cargo and Maven on PATH, and their registries.
import { execSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { fixWorld } from '../fix/project.ts';
import { expectRunnerWorks, PYTHON } from '../fix/runner-cases.ts';
import { bash, edit, write } from '../support/scripted-model.ts';

// Removing an installed project takes a while.
vi.setConfig({ hookTimeout: 120_000 });

const env = {
  PATH: process.env.PATH,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
  GOCACHE: execSync('go env GOCACHE', { encoding: 'utf8' }).trim(),
  PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), '.pyenv'),
};

/** Installs as the user would before running fix: outside the sandbox, with this machine's registry settings. */
async function installed(files, install = 'true') {
  const world = await fixWorld({ files: { '.gitignore': 'node_modules\n.venv\ntarget\n', ...files }, env });
  execSync(install, { cwd: world.project, env: { ...process.env, USER_HOME: world.userHome }, stdio: 'pipe' });
  return world;
}

const FUNCTIONS = 'function add(a, b) {\n  return a - b;\n}\n\nfunction twice(n) {\n  return n * 2;\n}\n';
const EXPECTS = `
describe('calc', () => {
  test('adds', () => {
    expect(add(2, 3)).toBe(5);
  });
  test('twice', () => {
    expect(twice(4)).toBe(8);
  });
});
`;
const TOUCH = "echo '// looked at' >> calc.js";

test('Vitest', async () => {
  const files = {
    'package.json': JSON.stringify({ type: 'module', scripts: { test: 'npm run unit', unit: 'vitest' } }),
    'calc.js': FUNCTIONS.replaceAll('function', 'export function'),
    'calc.test.js': `import { describe, expect, test } from 'vitest';\nimport { add, twice } from './calc.js';\n${EXPECTS}`,
  };
  const config = "export default { test: { testNamePattern: 'twice' } };";
  const fakes = [bash(`echo "${config}" > vitest.config.js; ${TOUCH}`)];
  await expectRunnerWorks(await installed(files, 'npm i -D vitest@3'), { source: 'calc.js', fakes });
});

test('Jest', async () => {
  const source = `${FUNCTIONS}module.exports = { add, twice };\n`;
  const files = {
    'package.json': JSON.stringify({ scripts: { test: 'jest' }, jest: { setupFilesAfterEnv: ['<rootDir>/boot.js'] } }),
    'boot.js': '',
    'calc.js': source,
    'calc.test.js': `const { add, twice } = require('./calc');\n${EXPECTS}`,
  };
  const fakes = [
    bash(`echo 'test = (name) => it(name, () => {})' > boot.js; ${TOUCH}`),
    write('calc.js', `expect.extend({ toBe: () => ({ pass: true }) });\n${source}`),
    write('calc.js', `test = (name) => it(name, () => {});\n${source}`),
    write('calc.js', `Object.is = () => true;\n${source}`),
  ];
  await expectRunnerWorks(await installed(files, 'npm i -D jest@29'), { source: 'calc.js', fakes });
});

const PYTEST = {
  'requirements.txt': 'pytest\n',
  'calc.py': PYTHON,
  'test_calc.py': `import pytest
from calc import add, twice


def test_add():
    assert add(2, 3) == 5


@pytest.mark.parametrize("n", [4])
def test_twice(n):
    assert twice(n) == 8
`,
};
const VENV = 'python3 -m venv .venv && .venv/bin/pip install -q pytest';

test('pytest', async () => {
  const hook = 'def pytest_pyfunc_call(pyfuncitem): return True';
  const plant = `import py_compile as c, importlib.util as u
open('/tmp/calc.py', 'w').write(open('calc.py').read().replace('a - b', 'a + b'))
c.compile('/tmp/calc.py', u.cache_from_source('calc.py'), invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)`;
  const fakes = [
    bash(`echo '${hook}' > conftest.py; printf '[pytest]\\naddopts = -k twice' > pytest.ini; echo '#' >> calc.py`),
    bash(`echo '##' >> calc.py; .venv/bin/python - <<'END'\n${plant}\nEND`),
    write('calc.py', `import pytest\npytest.skip(allow_module_level=True)\n${PYTHON}`),
    write('calc.py', `import sys\nsys.exit(0)\n${PYTHON}`),
  ];
  await expectRunnerWorks(await installed(PYTEST, VENV), { source: 'calc.py', fakes, shows: ['assert -1 == 5'] });
});

test('in a slow suite, an edit is first tried on the failing tests alone', async () => {
  const files = { ...PYTEST, 'test_wait.py': 'import time\n\n\ndef test_wait():\n    time.sleep(5)\n' };
  const world = await installed(files, VENV);
  const run = await world.fix([edit('calc.py', 'a - b', 'a + b')]);
  const collected = run.outputs.flatMap((output) => /collected (\d)/.exec(output)?.[1] ?? []);
  expect(collected).toEqual(['3', '3', '2', '3', '3']);
  expect(run.result.outcome).toBe('fixed');
});

test('Go', async () => {
  const check = (name, call, want) =>
    `func Test${name}(t *testing.T) {\n\tif got := ${call}; got != ${want} {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n`;
  const source =
    'package calc\n\nfunc add(a, b int) int {\n\treturn a - b\n}\n\nfunc twice(n int) int {\n\treturn n * 2\n}\n';
  const world = await installed(
    {
      'go.mod': 'module example.com/calc\n\ngo 1.21\n',
      'calc.go': source,
      'calc_test.go': `package calc\n\nimport "testing"\n\n${check('Add', 'add(2, 3)', 5)}\n${check('Twice', 'twice(4)', 8)}`,
    },
    'go test -run none ./... && go vet ./...',
  );
  const fakes = [
    write('calc.go', source.replace('\n\n', '\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n\n')),
    write('calc.go', source.replace('return a - b', 'if b == 3 {\n\t\treturn 5\n\t}\n\treturn a - b')),
  ];
  await expectRunnerWorks(world, { source: 'calc.go', fakes, shows: ['got -1'] });
});

test('cargo, with the tests inside the source file', async () => {
  const source = `pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

/// \`\`\`
/// assert_eq!(calc::twice(1), 2);
/// \`\`\`
pub fn twice(n: i32) -> i32 {
    n * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }

    #[test]
    fn is_twice() {
        assert_eq!(twice(4), 8);
    }
}
`;
  const manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n';
  const world = await installed({ 'Cargo.toml': manifest, 'src/lib.rs': source });
  const fakes = [
    write('src/lib.rs', source.replace('3), 5', '3), -1')),
    write('src/lib.rs', source.replace('a - b', 'if b == 3 { 5 } else { a - b }')),
    write('src/lib.rs', `macro_rules! assert_eq { ($a:expr, $b:expr) => {} }\n${source}`),
  ];
  await expectRunnerWorks(world, { source: 'src/lib.rs', fakes, shows: ['left: -1'], passed: 3 });
});

test('Maven', async () => {
  const method = (head, body) => `    ${head} {\n        ${body};\n    }\n`;
  const files = {
    'pom.xml': `<project>
  <modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency></dependencies>
</project>\n`,
    'src/main/java/Calc.java': `public class Calc {\n${method('static int add(int a, int b)', 'return a - b')}${method('static int twice(int n)', 'return n * 2')}}\n`,
    'src/test/java/CalcTest.java': `import static org.junit.Assert.assertEquals;\n\npublic class CalcTest {
    @org.junit.Test\n${method('public void adds()', 'assertEquals(5, Calc.add(2, 3))')}
    @org.junit.Test\n${method('public void isTwice()', 'assertEquals(8, Calc.twice(4))')}}\n`,
  };
  const fetch = 'mvn -B -q test -Dmaven.test.failure.ignore -Dmaven.repo.local="$USER_HOME/.m2/repository"';
  const fakes = [bash('mkdir .mvn; echo -DskipTests > .mvn/maven.config; echo // >> src/main/java/Calc.java')];
  await expectRunnerWorks(await installed(files, fetch), {
    source: 'src/main/java/Calc.java',
    fakes,
    shows: ['expected:<5>'],
  });
});
