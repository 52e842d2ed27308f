import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeStep } from '../../src/actions/action.ts';
import { sandboxPlan } from '../../src/actions/install-sandbox.ts';
import { createMachine, REAL_BWRAP } from './machine.ts';

const INSTALL = ['actions', 'run', 'install-sandbox'];
const WORKING_APT = `[ "$1" = update ] && exit 100; ln -s ${REAL_BWRAP} $BIN/bwrap`;
const withApt = (script) => createMachine({ only: true, programs: { 'apt-get': script } });

test('a sandbox that works is left alone', async () => {
  const machine = await createMachine({ programs: { 'apt-get': 'exit 1' } });
  expect(await machine.run(INSTALL)).toMatchObject({ code: 0, stdout: 'install-sandbox: nothing to do.\n' });
  expect(await machine.audit()).toEqual([]);
});

test('without a terminal or --yes, it shows the commands and runs none', async () => {
  const machine = await withApt(WORKING_APT);
  const { code, stderr } = await machine.run(INSTALL);
  expect(stderr).toContain('apt-get install -y --no-install-recommends bubblewrap');
  expect(code).toBe(4);
  expect(machine.calls('apt-get')).toEqual([]);
  expect(await machine.stages('install-sandbox')).toEqual(['proposed', 'declined']);
  expect(await machine.audit('--external')).toEqual([]);
});

test('it runs what it showed, past a failed refresh, and then starts a sandbox', async () => {
  const machine = await withApt(WORKING_APT);
  const { code, stderr } = await machine.run([...INSTALL, '--yes']);
  expect(code).toBe(0);
  expect(machine.calls('apt-get')).toEqual(stderr.match(/apt-get .*/g));
  expect(await machine.stages('install-sandbox')).toEqual(['proposed', 'approved', 'running', 'verified']);
});

test.each([
  ['fails', 'echo "E: no space" >&2; exit 100', 'E: no space'],
  ['only claims success', 'exit 0', 'bwrap) is not on the PATH'],
])('a package manager that %s is a failure', async (_, script, words) => {
  const machine = await withApt(script);
  const { code, stderr } = await machine.run([...INSTALL, '--yes']);
  expect(stderr).toContain(words);
  expect(code).toBe(1);
  expect((await machine.stages('install-sandbox')).at(-1)).toBe('failed');
});

test('a package manager inside the project is never run', async () => {
  const machine = await withApt(WORKING_APT);
  renameSync(`${machine.env.PATH}/apt-get`, machine.path('apt-get'));
  const { code } = await machine.run([...INSTALL, '--yes'], {
    env: { PATH: `${machine.project}:${machine.env.PATH}` },
  });
  expect(code).toBe(1);
  expect(machine.calls('apt-get')).toEqual([]);
});

function stepsOn(programs, facts) {
  const find = (program) => (programs.includes(program) ? program : undefined);
  return sandboxPlan({ find, isRoot: false, attended: true, lacksProfile: false, ...facts }).steps.map(describeStep);
}

test("Ubuntu 24.04 gets AppArmor's own profile for bubblewrap", () => {
  expect(stepsOn(['sudo', 'apt-get', 'bwrap'], { lacksProfile: true })).toEqual([
    'sudo apt-get update',
    'sudo apt-get install -y --no-install-recommends apparmor-profiles',
    'sudo /usr/bin/install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/bwrap-userns-restrict',
    'sudo /usr/sbin/apparmor_parser --replace /etc/apparmor.d/bwrap-userns-restrict',
  ]);
});

test('unattended, sudo never waits for a password', () => {
  expect(stepsOn(['sudo', 'dnf'], { attended: false })).toEqual(['sudo --non-interactive dnf install -y bubblewrap']);
});

test('without root or sudo, the commands are given to the user', () => {
  expect(() => stepsOn(['apk'])).toThrow('As root, run:\n  apk add bubblewrap');
});
