import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { goPrograms, npmPrograms } from '../mcp/real-programs.ts';
import { bash, call, edit } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const CASES = [
  {
    server: 'typescript-language-server',
    install: () => [npmPrograms('typescript-language-server@5.3.0', 'typescript@5.9.3')],
    manifest: { 'tsconfig.json': '{}' },
    library: ['lib.ts', 'export function double(n: number): number {\n  return n * 2;\n}\n'],
    main: ['main.ts', "import { double } from './lib';\nconst old: string = 1;\ndouble(2);\n"],
    loosen: 's/n: number/n: any/',
    error: /line 3: Argument of type 'string'/,
  },
  {
    server: 'pyright-langserver',
    install: () => [npmPrograms('pyright@1.1.414')],
    manifest: {},
    library: ['lib.py', 'def double(n: int) -> int:\n    return n * 2\n'],
    main: ['main.py', 'from lib import double\nold: str = 1\ndouble(2)\n'],
    loosen: 's/n: int/n/',
    error: /line 3: Argument of type .* cannot be assigned/,
  },
  {
    server: 'gopls',
    install: () => [
      goPrograms('golang.org/x/tools/gopls@v0.21.0'),
      `${execFileSync('go', ['env', 'GOROOT'], { encoding: 'utf8' }).trim()}/bin`,
    ],
    manifest: { 'go.mod': 'module example\n\ngo 1.21\n' },
    library: ['lib.go', 'package main; func double(n int) int { return 2 }\n'],
    main: ['main.go', 'package main\nvar old string = 1\nfunc main() { double(2) }\n'],
    loosen: 's/n int/n any/',
    error: /line 3: cannot use "two"/,
  },
];

it.each(CASES)('$server reports the error that an edit introduced, and no other', async (given) => {
  const [[library], [main]] = [given.library, given.main];
  const files = { ...given.manifest, ...Object.fromEntries([given.library, given.main]) };
  const world = await createWorld({ files, git: true, config: { language_servers: { wait: 100 } } });
  world.env.PATH = [...given.install(), world.env.PATH].join(':');
  const [breaks, mends] = [edit(main, 'double(2)', 'double("two")'), edit(main, 'double("two")', 'double(2)')];
  const { outputs, result } = await world.exec([
    breaks,
    mends,
    call('lsp', { find: 'definition', path: main, name: 'double', line: 3 }),
    call('lsp', { find: 'references', path: library, name: 'double' }),
    call('lsp', { find: 'symbols', path: library }),
    call('lsp', { find: 'symbols', name: 'double' }),
    bash(`sed -i '${given.loosen}' ${library}`),
    breaks,
    bash(`rm ${library}`),
    call('lsp', { find: 'symbols', name: 'double' }),
  ]);
  const [, errors] = outputs[0].split(`New errors in this file, from ${given.server}:\n`);
  expect(errors?.split('\n')).toEqual([expect.stringMatching(given.error)]);
  expect(outputs[1]).not.toContain('errors');
  expect(outputs[2]).toContain(`${library}:1: `);
  expect(outputs[3]).toContain(`${main}:3: `);
  expect(outputs[4]).toBe(`${library}:1: function double`);
  expect(outputs[5]).toContain(`${library}:1: function double`);
  expect(outputs[7]).toMatch(/^Edited(?!.*errors)/s);
  expect(outputs[9]).not.toMatch(new RegExp(`${library}|failed|loading`));
  expect(result.changed).toHaveLength(2);
});
