import { expect, test } from 'vitest';
import { toRaw } from '../../src/base/raw-path.ts';
import { portsInLsof, portsInNetstat } from '../../src/sandbox/seatbelt/listening-ports.ts';
import { seatbeltProfile } from '../../src/sandbox/seatbelt/profile.ts';

const APP = '/Users/me/app "é") (allow default';
const OWN = '/Users/me/.bugbuster';
const NOTHING = { readable: [], writable: [], anchored: [], readOnly: [], masks: [], key: '' };
const ACCESS = {
  confinement: {
    ...NOTHING,
    readable: [toRaw(APP)],
    writable: [toRaw(APP)],
    anchored: [toRaw(`${APP}/.git`)],
    readOnly: [toRaw(`${APP}/.git/hooks`)],
    masks: [{ path: toRaw(`${APP}/api/.env`), folder: false }],
  },
  shown: ['/Users/me/.nvm/versions'],
  hidden: ['/Users/me/.nvm/versions/etc/npmrc'],
  scratch: [`${OWN}/scratch/1/tmp`],
  shared: `${OWN}/scratch/1/shared`,
  home: OWN,
  network: { closed: [5432, 8000], open: [8000] },
};

/** Reads the rules on paths with the last match winning. It checks their order, and is no stand-in for macOS. */
function allows({ text, paths }, operation, path) {
  const matches = (line) => {
    const operations = /^\(\w+ ([^()]*)/.exec(line)[1].trim().split(' ');
    const filters = [...line.matchAll(/\((subpath|literal) \(param "P(\d+)"\)\)/g)];
    return (
      operations.some(
        (name) => name === operation || (name.endsWith('*') && operation.startsWith(name.slice(0, -1))),
      ) && filters.some(([, kind, n]) => path === paths[n] || (kind === 'subpath' && path.startsWith(`${paths[n]}/`)))
    );
  };
  return (
    text
      .split('\n')
      .findLast((line) => line.includes('(param') && matches(line))
      ?.startsWith('(allow') ?? false
  );
}

test.each([
  [`${APP}/src/a`, true, true],
  [`${APP}/.git/index`, true, true],
  [`${APP}/.git/hooks/pre-commit`, true, false],
  [`${APP}/api/.env`, false, false],
  [`${APP}-old/a`, false, false],
  ['/Users/me/.nvm/versions/bin/node', true, false],
  ['/Users/me/.nvm/versions/etc/npmrc', false, false],
  ['/Users/me/Library/Keychains/login.keychain-db', false, false],
  ['/System/Volumes/Data/Users/me/.ssh/id_rsa', false, false],
  [`${OWN}/audit.db`, false, false],
  [`${OWN}/scratch/1/tmp/a`, true, true],
  [`${OWN}/scratch/1/shared/gitconfig`, true, false],
  ['/usr/bin/git', true, false],
])('%s: read %s, write %s', (path, read, write) => {
  const profile = seatbeltProfile(ACCESS);
  expect([allows(profile, 'file-read-data', path), allows(profile, 'file-write-data', path)]).toEqual([read, write]);
});

test('no folder above a protected path can be renamed', () => {
  const profile = seatbeltProfile(ACCESS);
  const names = ['', '/.git', '/api', '/src'];
  expect(names.filter((name) => allows(profile, 'file-write-unlink', APP + name))).toEqual(['/src']);
});

test('the profile denies by default, names no path of the user, and has no rule that lost its filter', () => {
  for (const access of [ACCESS, { ...ACCESS, confinement: NOTHING, hidden: [] }]) {
    const { text } = seatbeltProfile(access);
    expect(text).toMatch(/^\(version 1\)\n\(deny default\)\n/);
    expect(text).not.toMatch(/Users|allow default|\(allow file[^()]*\)/);
    expect(text.split('(').length).toBe(text.split(')').length);
  }
});

test("only loopback is open, less the user's ports, and neither Unix sockets nor the keychain are", () => {
  const { text } = seatbeltProfile(ACCESS);
  expect(text.match(/.*network-outbound.*/g)).toEqual([
    '(allow network-outbound (remote ip "localhost:*"))',
    '(deny network-outbound (remote ip "localhost:5432"))',
  ]);
  for (const rules of [text, seatbeltProfile({ ...ACCESS, network: 'shared' }).text]) {
    expect(rules).not.toMatch(/unix-socket|network\*|security|launchservices/i);
  }
});

test('listening ports are read from netstat and lsof', () => {
  const netstat = `Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp4       0      0  192.0.2.1.50123        192.0.2.2.443          ESTABLISHED
udp4       0      0  *.5353                 *.*
udp4       0      0  *.*                    *.*`;
  expect(portsInNetstat(netstat)).toEqual([5432, 3000, 5353]);
  expect(portsInLsof('p1\nf5\nn*:3000\nn[::1]:3001\nn127.0.0.1:50000->127.0.0.1:5432\n')).toEqual([3000, 3001]);
});
