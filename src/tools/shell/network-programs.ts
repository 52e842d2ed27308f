import type { Invocation } from './invocations.ts';
import { entryFor, isOneOf, readArguments } from './options.ts';
import { remoteTargetOf, targetOf, type Use } from './targets.ts';
import { isKnown, UNKNOWN } from './words.ts';

const CURL =
  '-A -b -c -C -d -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X -y -Y -z --cacert --cert --config ' +
  '--connect-timeout --cookie --cookie-jar --data --data-ascii --data-binary --data-raw --data-urlencode ' +
  '--dump-header --form --header --json --key --limit-rate --max-filesize --max-redirs --max-time --noproxy ' +
  '--oauth2-bearer --output --output-dir --proto --proxy --range --referer --request --resolve --retry --retry-delay ' +
  '--retry-max-time --stderr --trace --trace-ascii --unix-socket --upload-file --url --user --user-agent --write-out';
const WGET =
  '-a -A -B -D -e -i -l -o -O -P -Q -R -t -T -U -w --body-data --directory-prefix --header --input-file --method ' +
  '--output-document --output-file --password --post-data --post-file --timeout --tries --user --user-agent';

/** A word with no scheme counts only if it looks like a host, since it may be the value of an option unknown here. */
function urlsAmong(words: readonly string[]): string[] {
  const urls = words.filter((word) => word.includes('://'));
  const bare = words.filter(
    (word) => !isKnown(word) || /^(?:localhost|\[|[\w-]+\.[\w-]*[a-z]|(?:\d+\.){3}\d|[\w-]+:\d)/i.test(word),
  );
  return (urls.length > 0 ? urls : bare.length > 0 ? bare : words.slice(-1)).flatMap((url) => targetOf(url));
}

const direct = (hosts: string[]): Use => ({ hosts, direct: true });

const PROGRAMS: Record<string, (args: readonly string[]) => Use> = {
  curl(args) {
    const { has, values, operands } = readArguments(args, CURL);
    if (has('--unix-socket -h -V')) return { hosts: [] };
    return { hosts: [...urlsAmong([...operands, ...values('--url')]), ...(has('-K --config') ? [UNKNOWN] : [])] };
  },
  'wget wget2 aria2c lynx w3m http https xh'(args) {
    const { has, operands } = readArguments(args, WGET);
    return { hosts: [...urlsAmong(operands), ...(has('-i --input-file') ? [UNKNOWN] : [])] };
  },
  'nc ncat netcat'(args) {
    const { has, operands } = readArguments(args, '-c -e -i -I -O -p -P -q -s -T -w -W -x -X --proxy --proxy-type');
    const [host, port] = operands;
    return direct(host === undefined || has('-l -U --listen --unixsock') ? [] : targetOf(host, port ?? ''));
  },
  socat: (args) =>
    direct(
      args.flatMap((arg) => {
        const place = /^(?:tcp|udp|sctp|openssl|ssl|proxy)[46]?(?:-connect|-sendto)?:([^,]+)/i.exec(arg)?.[1];
        return place ? targetOf(place) : [];
      }),
    ),
  'ssh mosh'(args) {
    const valued = '-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -Q -R -S -w -W';
    const { has, values, operands } = readArguments(args, valued, true);
    return direct(operands[0] === undefined || has('-G') ? [] : targetOf(operands[0], values('-p')[0] ?? 22));
  },
  scp(args) {
    const { values, operands } = readArguments(args, '-c -F -i -J -l -o -P -S');
    return direct(operands.flatMap((path) => remoteTargetOf(path, values('-P')[0])));
  },
  sftp(args) {
    const { values, operands } = readArguments(args, '-b -c -F -i -J -l -o -P -S');
    const places = operands.slice(0, 1).map((place) => (place.includes(':') ? place : `${place}:`));
    return direct(places.flatMap((place) => remoteTargetOf(place, values('-P')[0])));
  },
  rsync(args) {
    const { operands } = readArguments(args, '-e -f --chown --exclude --filter --include --out-format --rsh');
    return direct(operands.flatMap((path) => remoteTargetOf(path)));
  },
  telnet: (args) => hostAndPort(args, '23'),
  'ftp lftp tftp': (args) => hostAndPort(args, '21'),
  'ping ping6 traceroute dig nslookup whois': (args) =>
    hostAndPort(
      args.filter((arg) => !/^[+@]/.test(arg)),
      '',
    ),
  openssl: (args) =>
    direct(
      readArguments(args, '-connect')
        .values('-connect')
        .flatMap((to) => targetOf(to, 443)),
    ),
  gh: ([subcommand]) => ({
    hosts: subcommand === undefined || isOneOf('help version', subcommand) ? [] : ['api.github.com:443'],
  }),
};

function hostAndPort(args: readonly string[], defaultPort: string): Use {
  const [host, port = defaultPort] = readArguments(args, '-c -e -i -l -t -u -w -W').operands;
  return direct(host === undefined ? [] : targetOf(host, port));
}

export function networkUse({ program, args }: Invocation): Use | undefined {
  return entryFor(PROGRAMS, program)?.(args);
}

/** Bash's own `/dev/tcp/host/port`. */
export function redirectUse(target: string): Use {
  const [, host, port] = /^\/dev\/(?:tcp|udp)\/([^/]+)\/(.+)/.exec(target) ?? [];
  return direct(host ? targetOf(host, port) : []);
}

/** The subcommands that change the system's packages. */
const SYSTEM_INSTALLERS = {
  'apt apt-get aptitude': 'install reinstall update upgrade dist-upgrade full-upgrade remove purge build-dep',
  'yum dnf microdnf zypper': 'install in reinstall groupinstall update upgrade remove',
  apk: 'add del update upgrade',
  'brew port snap flatpak': 'install reinstall update upgrade uninstall remove tap',
};

export function installsOnSystem({ program, args }: Invocation): boolean {
  if (program === 'pacman') return args.some((arg) => /^-[SUR][yu]*$/.test(arg));
  const subcommands = entryFor(SYSTEM_INSTALLERS, program);
  return subcommands !== undefined && isOneOf(subcommands, readArguments(args, '-o -c -t').operands[0]);
}
