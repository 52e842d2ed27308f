import { formatAddress, parseAddress } from '../../protocol/hosts.ts';
import { entryFor } from './options.ts';
import { isKnown, UNKNOWN } from './words.ts';

/** One program's use of the network. */
export interface Use {
  /** `host:port`, or `UNKNOWN` for one that the command does not show. */
  hosts: string[];
  installs?: boolean;
  /** It cannot speak to an HTTP proxy. */
  direct?: boolean;
  /** The user's settings for it, which lie where commands cannot see them. */
  env?: Record<string, string>;
}

const PORTS = { 'http ws': 80, 'https wss': 443, 'ssh sftp scp': 22, ftp: 21, telnet: 23, git: 9418, rsync: 873 };

/** The `host:port` of a URL, or of `[user@]host[:port]`. Nothing for a `file:` URL. A login is left out. */
export function targetOf(text: string, defaultPort: number | string = 80): string[] {
  const [, scheme, authority = ''] = /^(?:(?:\w+\+)?([a-z]+):\/\/)?([^/?#]*)/i.exec(text) ?? [];
  if (scheme === 'file') return [];
  const place = authority.slice(authority.lastIndexOf('@') + 1);
  const port = scheme ? entryFor(PORTS, scheme.toLowerCase()) : Number(defaultPort);
  // The host alone is enough to tell that it is the sandbox's own loopback.
  if (!isKnown(place))
    return [parseAddress(place.replace(/:[^:]*$/, ''))?.host === 'localhost' ? 'localhost' : UNKNOWN];
  const address = parseAddress(place.split(':').length > 2 && !place.startsWith('[') ? `[${place}]` : place);
  if (!address || !/^[\w.:[\]-]+$/.test(address.host)) return [UNKNOWN];
  return [formatAddress({ port: port && port <= 65_535 ? port : undefined, ...address })];
}

/** For a path that may be on another machine, as scp, rsync and git write it. Nothing for one on this machine. */
export function remoteTargetOf(path: string, sshPort: number | string = 22): string[] {
  if (/^[\w+]+:\/\//.test(path)) return targetOf(path);
  const [, host, colons] = /^((?:[^/:[]*@)?\[[^\]/]+\]|[^/:]+)(::?)/.exec(path) ?? [];
  return host ? targetOf(host, colons === '::' ? PORTS.rsync : sshPort) : [];
}
