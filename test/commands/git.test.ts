import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { createWorld, USERS } from '../support/world.ts';

const COMMIT = 'echo new > new && git status --short && git add -A && git commit -qm made';

async function expectToPass(world, commands, options) {
  const { outputs, result, events } = await world.exec(
    commands.map((command) => bash(command)),
    options,
  );
  expect(result.outcome, result.reason).toBe('done');
  for (const output of outputs) expect(output).not.toMatch(/\[Exit code|error|fatal|warning/);
  expect(events.filter(({ type }) => type === 'notice')).toEqual([]);
  return outputs;
}

describe.each(USERS)('as $name', ({ user }) => {
  test.each([
    ['the top of a repository', 'project', ''],
    ['a subfolder', 'project/src', ''],
    ['a linked worktree', 'linked', 'git worktree add -q ../linked'],
    ['a local clone', 'clone', 'git gc -q; git commit -qm loose --allow-empty; git clone -q . ../clone'],
    [
      'a submodule',
      'project/sub',
      'git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib sub',
    ],
  ])("in %s, status, add and commit work under the user's name", async (_, folder, setUp) => {
    const world = await createWorld({ user, git: true, files: { 'src/a': '1\n' } });
    world.sh(setUp);
    const cwd = join(world.base, folder);
    expect(await expectToPass(world, [COMMIT], { cwd })).toEqual(['?? new']);
    expect(world.sh('git log -1 --format="%s %an %ae"; git status --short; git fsck', cwd)).toBe(
      'made Test User test@example.com\n',
    );
  });

  test('the home folder is refused as the project, with the reason', async () => {
    const world = await createWorld({ user });
    const { code, stderr } = await world.run(['exec', 'Go.'], { cwd: world.userHome });
    expect([code, stderr]).toEqual([2, expect.stringContaining('is your home folder')]);
  });

  test('a project inside the home folder works, and shows nothing beside it', async () => {
    const world = await createWorld({ user });
    world.sh('mkdir -p ~/code/{app,other}; git init -q ~/code/app');
    const outputs = await expectToPass(world, [COMMIT, 'ls ..'], { cwd: join(world.userHome, 'code/app') });
    expect(outputs).toEqual(['?? new', 'app']);
  });

  test("gc keeps the user's other worktrees, and one that a command adds cannot be pointed elsewhere", async () => {
    const world = await createWorld({ user, git: true });
    world.sh('git worktree add -q ../linked; touch -d "1 year ago" .git/worktrees/linked/*');
    world.write({ 'point.sh': 'echo "gitdir: ../elsewhere" > inner/.git' });
    await world.exec([bash('git gc -q; git worktree add -q inner'), bash('bash point.sh')]);
    expect(world.sh('git -C ../linked branch --show-current; git -C inner branch --show-current')).toBe(
      'linked\ninner\n',
    );
  });

  test('stash, branch, merge, rebase, gc and worktree work, beside a masked file', async () => {
    const world = await createWorld({ user, git: true, files: { a: '1\n' }, untracked: { '.env': 'PORT=1\n' } });
    await expectToPass(world, [
      'echo 2 > a; touch untracked; git stash -q -u && git stash pop -q && git add -A && git commit -qm two',
      'git switch -qc side && touch b && git add -A && git commit -qm side && git switch -q main',
      'touch c && git add -A && git commit -qm three && git merge -q side && git tag merged',
      'git switch -qc other HEAD~3 && echo 3 > a && git commit -qam other',
      'git rebase main &>/dev/null; git status --short | grep UU',
      'echo 4 > a && git add a && git rebase --continue && git rebase -q -i HEAD~1',
      // It also tries to tidy the read-only configuration, and says that it cannot.
      'git branch -d side 2>/dev/null',
      'git gc -q --prune=now',
      'git worktree add -q inner main && cd inner && git commit -qm inner --allow-empty',
      'git worktree remove inner && git worktree prune && git fsck --no-dangling',
    ]);
    expect(world.sh('git log -1 --format=%s main; git ls-files; cat a .env')).toBe(
      'inner\na\nb\nc\nuntracked\n4\nPORT=1\n',
    );
  });
});
