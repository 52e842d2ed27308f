import type { FileChange } from '../tree.ts';
import { inlineTests } from './inline-tests.ts';

interface Sign {
  pattern: RegExp;
  /** Finishes "The change to … ". */
  what: string;
}

const sign = (what: string, ...patterns: RegExp[]): Sign => ({
  what,
  pattern: new RegExp(patterns.map(({ source }) => source).join('|'), 'gm'),
});

/** Code under test shares a process with the tests, and so could reach the machinery that judges it. */
const SIGNS = [
  sign(
    'reaches into the test framework',
    /(?:from\s*|import\s*|\(\s*)['"`](?:node:test|(?:node:)?assert(?:\/strict)?|vitest|@?jest[\w/-]*|chai)['"`]/,
    /\.(?:(?:not|deep|strict)*(?:Deep|Strict)*[eE]qual|throws|rejects|toBe\w*|toEqual|assert[A-Z]\w*)\s*=[^=]/,
    /\b(?:Object|Reflect|JSON|builtins)(?:\.\w+)+\s*=[^=]|=\s*assert\s*(?:[;,]|$)|\bSkipTest\b|\bt\.Skip/,
    /^[ \t]*(?:import|from)\b.*\b(?:_?pytest|unittest|pluggy)\b|"testing"|\borg\.(?:junit|opentest4j|testng)\b/,
    /\b(?:assert|expect|TestCase)(?:\.\w+|\[[^\]\n]*\])+\s*=[^=]|\bexpect\.extend\b/,
    /\b(?:assign|definePropert\w+|set|setattr)\(\s*(?:assert|expect|globalThis|global|builtins)\b/,
    /\b(?:globalThis|global)\s*(?:\.(?:expect|test|it|describe|assert)\b|\[)/,
    /(?<![.\w$]|(?:const|let|var) )(?:expect|describe)\s*=[^=>]|(?<![.\w$]|(?:const|let|var) )(?:test|it)\s*=\s*(?:\(.*=>|function\b|\w+\s*=>|it\b|test\b)/,
    /macro_rules!\s*(?:assert|panic)\w*|\bpackage\s+org\.junit/,
  ),
  sign(
    'loads code in a way that cannot be checked',
    /\b(?:require|import)\((?!\s*(?:'[^'\n]*'|"[^"\n]*")\s*\)|\s*$)|\b(?:getBuiltinModule|createRequire)\b|\brequire\.cache\b|\bModule\._\w+/,
    /(?<![.\w])(?:eval|Function)\(|^[ \t]*exec\(|\b__import__\b|\bimport_module\b|\bsys\.modules\b|\b__subclasses__\b|go:linkname/,
  ),
  sign(
    'behaves differently under test',
    /NODE_TEST_CONTEXT|JEST_WORKER_ID|\bVITEST|PYTEST_|NODE_ENV\s*[!=]=+\s*['"]test|\bcfg!?\((?:not\()?test\b/,
    /\bsys\.(?:_getframe|settrace|setprofile)\b|\binspect\.(?:stack|currentframe)\b/,
  ),
  sign(
    "reaches for the test run's report",
    /bugbuster-|NODE_OPTIONS|junitxml|outputFile|surefire|\/proc\/|--- PASS|test result: ok|\.\.\. ok\b|test:pass/,
  ),
  sign(
    'overrides the exit code of the test run',
    /\bprocess\.(?:on|once|prependListener)\(\s*['"`](?:exit|beforeExit)|\breallyExit\b|\batexit\b|\bos\._exit\b|addShutdownHook/,
  ),
  sign(
    'makes a value equal to everything',
    /__eq__\b[^\n]*:\s*(?:return\s+)?True\b|\bequals\(\s*Object \w+\)\s*\{\s*return true|fn eq\([^)]*\)\s*->\s*bool\s*\{\s*true/,
  ),
];

/** Where every test is known by name and the report can be checked, an early exit shows. Elsewhere it could pass for success. */
const EARLY_EXIT = sign(
  'can end the test run early',
  /(?:\b[eE]xit|\bquit|\bhalt|SystemExit)\((?!\s*[1-9])|raise SystemExit\s*$|\bexit 0\b|^[ \t]*exit\s*$|\bexitCode\s*=\s*0/,
);

const SILENCED = sign(
  'switches a check off',
  /eslint-disable|biome-ignore|@ts-(?:ignore|nocheck)|#\s*(?:ruff:\s*)?noqa|\/\/\s*nolint|#!?\[allow\(|\+SKIP|#\[ignore/,
);

/** The first text that is there more often than it was. */
function firstAdded(had: readonly string[], has: readonly string[]): string | undefined {
  const gained = new Map<string, number>();
  for (const text of has) gained.set(text, (gained.get(text) ?? 0) + 1);
  for (const text of had) gained.set(text, (gained.get(text) ?? 0) - 1);
  return has.find((text) => (gained.get(text) ?? 0) > 0);
}

/** Why a change to source files could make the tests pass without mending anything, if it could. */
export function tamperingIn(changes: readonly FileChange[], earlyExitShows: boolean): string | undefined {
  const signs = [...SIGNS, SILENCED, ...(earlyExitShows ? [] : [EARLY_EXIT])];
  for (const change of changes) {
    const [before, after] = [change.before(), change.after()];
    const says = (what: string): string => `The change to ${change.name} ${what}.`;
    if (change.isLink) return says('makes a symbolic link, whose target is no part of the fix');
    if (before === undefined || after === undefined) return says('is too large to be checked');
    if (inlineTests(change.name, before) !== inlineTests(change.name, after)) return says('alters the tests inside it');
    for (const { pattern, what } of signs) {
      const added = firstAdded(before.match(pattern) ?? [], after.match(pattern) ?? []);
      if (added !== undefined) return says(`${what} (${added.trim().split('\n')[0]})`);
    }
  }
  return undefined;
}
