/** A place to connect to. `host` is lower case, and an IPv6 address has its brackets. */
export interface Address {
  host: string;
  port?: number;
}

/** Reads `host`, `host:port` or `[v6]:port`. Every spelling of loopback becomes `localhost`. */
export function parseAddress(text: string): Address | undefined {
  const [, name, port] = /^(\[[\da-f:.]+\]|(?:\*\.)?[^\s:/@?#\\*]+)(?::(\d{1,5}))?$/i.exec(text) ?? [];
  const wildcard = name?.startsWith('*.') ? '*.' : '';
  const url = `http://${name?.slice(wildcard.length)}`;
  if (name === undefined || !URL.canParse(url) || Number(port) > 65535) return undefined;
  const host = new URL(url).hostname.replace(/\.$/, '');
  const normal = ['127.0.0.1', '[::1]', '0.0.0.0'].includes(host) ? 'localhost' : wildcard + host;
  return port === undefined ? { host: normal } : { host: normal, port: Number(port) };
}

export function formatAddress({ host, port }: Address): string {
  return port === undefined ? host : `${host}:${port}`;
}

/** Whether one of `rules` (`host`, `host:port` or `*.domain`) lets a connection go to `target`. */
export function isAllowed(target: string, rules: readonly string[]): boolean {
  const wanted = parseAddress(target);
  return rules.some((text) => {
    const rule = parseAddress(text);
    if (!wanted || !rule || (rule.port !== undefined && rule.port !== wanted.port)) return false;
    return rule.host.startsWith('*.') ? wanted.host.endsWith(rule.host.slice(1)) : rule.host === wanted.host;
  });
}
