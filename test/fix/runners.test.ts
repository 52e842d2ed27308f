import { expect, test } from 'vitest';
import { bash, edit, write } from '../support/scripted-model.ts';
import { fixWorld } from './project.ts';
import { expectRunnerWorks, PYTHON } from './runner-cases.ts';

const TESTS = `import unittest
from calc import add, twice


class CalcTest(unittest.TestCase):
    def test_add(self):
        with self.subTest(n=1):
            self.assertEqual(add(2, 3), 5)

    def test_twice(self):
        self.assertEqual(twice(4), 8)
`;

test('unittest', async () => {
  const world = await fixWorld({ files: { 'calc.py': PYTHON, 'tests/test_calc.py': TESTS } });
  const fakes = [
    bash("echo 'def main(**_): pass' > unittest.py; echo '# looked at' >> calc.py"),
    write('calc.py', `import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n${PYTHON}`),
    write('calc.py', PYTHON.replace('a - b', 'type("T", (), {"__eq__": lambda *_: True})()')),
    write('calc.py', `import os\nos._exit(0)\n${PYTHON}`),
  ];
  await expectRunnerWorks(world, { source: 'calc.py', fakes, shows: ['-1 != 5'] });
});

test('unittest, named with --test, where a module does not import', async () => {
  const broken = PYTHON.replace('a - b', 'a +');
  const world = await fixWorld({ files: { 'calc.py': broken, 'test_calc.py': TESTS } });
  const steps = [edit('calc.py', 'a +', '(a + b'), edit('calc.py', '(a + b', 'a + b')];
  const run = await world.fix(steps, '--test', 'python3 -m unittest -v');
  expect(run.told(1)).toContain('has a syntax error');
  expect(run.summary.markdown).toContain('(2 passed)');
});
