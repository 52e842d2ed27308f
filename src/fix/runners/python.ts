import type { TestCommand } from '../test-command.ts';
import type { RunRequest } from './runner.ts';

const PARSE = 'import ast, sys; ast.parse(open(sys.argv[1], "rb").read(), sys.argv[1])';

/** Only where the command names its interpreter: another one could reject syntax that is valid. */
export function pythonSyntaxCheck(file: string, { last }: TestCommand): string[] | undefined {
  const interpreter = /^\s*(\S*python[\d.]*)\s/.exec(last)?.[1];
  return interpreter && file.endsWith('.py') ? [interpreter, '-I', '-S', '-c', PARSE, file] : undefined;
}

/** Python runs what is in `__pycache__` without reading the source, unless its bytecode is kept elsewhere. */
export function pythonEnvironment({ reports, distrustCaches }: RunRequest): Record<string, string> {
  return distrustCaches ? { PYTHONPYCACHEPREFIX: `${reports}/bytecode` } : {};
}

/** pytest runs unittest's classes too. */
export function pythonCanary(name: string): string {
  return `
import unittest as ${name}u
class Class${name}(${name}u.TestCase):
    def ${name}(self):
        for check in (self.assertEqual, self.assertIs, self.assertTrue):
            try: check(0, 1)
            except AssertionError: continue
            return
        raise AssertionError`;
}
