import { attempt } from '../base/errors.ts';
import { MIN_SECRET_LENGTH } from './redactor.ts';

const SECRET_KEY = /key|secret|token|pass|pwd|auth|credential|private|salt|signature|cookie|dsn|webhook/i;
/** Defaults that are no secret, and whose redaction would make ordinary code unreadable. */
const WELL_KNOWN = /^(?:password|postgres|changeme|localhost|development|production|disabled|required|undefined)$/i;
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{1,200})["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\[\s\S]){0,20000})"|'([^']{0,20000})'|([^\r\n]*))/g;
/**
 * What follows the name of a credential, wherever that stands: in JSON on one line, in a connection string, or as the
 * second assignment of a line. The value is quoted, or else one word.
 */
const INNER_VALUE =
  /[\w.-]{0,40}["']?[^\S\r\n]{0,40}(?:=|:-|:(?=[\s"']))[^\S\r\n]{0,40}(?:["'`“‘]([^"'`“”‘’\r\n]+)["'`”’]|([^\s"'`,;&#${}[\]]+))/;
const VARIABLE = /^\$(?:\{\w+\}|[A-Z_][A-Z\d_]*|[a-z_]+)$/;
/** No folder is named like this, and base64 may begin with a slash. */
const RANDOM_PART = /[A-Za-z0-9]{24}|\/(?=[^/]*\d)(?=[^/]*[a-z])(?=[^/]*[A-Z])[A-Za-z0-9]{14}/;
const URL_PASSWORD = /:\/\/[^\s/:@]{0,200}:([^\s/]{1,500})@|:\/\/([^\s/:@]{20,500})@/g;

/** Whether a setting's value should be kept from a model: `API_KEY=…` should, and `PORT=3000` should not. */
export function isCredential(key: string, value: string): boolean {
  if (value.length < MIN_SECRET_LENGTH || WELL_KNOWN.test(value) || VARIABLE.test(value)) return false;
  const isPath = /^[.~]{0,2}\/[\w./@-]*$/.test(value) && !RANDOM_PART.test(value);
  if (isPath) return false;
  // An address is a secret where it carries a long, unguessable part, as a webhook's does.
  if (/^[a-z][\w+]*:\/\//i.test(value)) return /[/=](?=[\w-]{0,200}\d)[\w-]{20}/.test(value.replace(/^.*?\/\//, ''));
  return SECRET_KEY.test(key) || looksRandom(value);
}

function looksRandom(value: string): boolean {
  if (/\s/.test(value) || /^[\w.-]+(?:\.[a-z]{2,}(?::\d+)?|:\d+)$/.test(value)) return false;
  const words = value.split(/[-_.]/);
  // `us-east-1` and `1.20.3-beta` are names: words, and short numbers.
  return !words.every((word) => /^(?:[A-Za-z]{0,19}|[a-z]{0,3}\d{1,4}[a-z]?)$/.test(word)) && /[A-Za-z]/.test(value);
}

/** The passwords in `scheme://user:password@host` addresses. */
export function urlPasswords(text: string): string[] {
  const found = [...text.matchAll(URL_PASSWORD)].map((match) => match[1] ?? match[2] ?? '');
  return found
    .filter((password) => isCredential('password', password))
    .flatMap((password) => [...new Set([password, attempt(() => decodeURIComponent(password)) ?? password])]);
}

/** The credentials that are only a part of a line's value, and that a program would print without the rest. */
function innerValues(text: string): string[] {
  const named = new RegExp(`(?:${SECRET_KEY.source})${INNER_VALUE.source}`, 'gi');
  const values = [...text.matchAll(named)].flatMap(([, quoted, word = '']) => {
    // A plain word may be the start of a sentence or of a list.
    const value = quoted ?? (/^[A-Z]?[a-z]+\.?$/.test(word) ? '' : word);
    return isCredential('key', value) ? value : [];
  });
  const afterScheme = [...text.matchAll(/\b(?:Bearer|Basic) ([\w.~+/=-]+)/g)].map(([, token = '']) => token);
  return [...values, ...afterScheme.filter((token) => isCredential('', token))];
}

/** The credential-like values in a secret file: dotenv, INI, JSON, YAML, netrc, htpasswd, PEM or one bare key. */
export function secretValuesIn(text: string): string[] {
  const keyMaterial = text.replace(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g, '');
  const values = [...urlPasswords(text), ...innerValues(keyMaterial)];
  for (const [, key = '', double, single, bare] of keyMaterial.matchAll(ASSIGNMENT)) {
    const value = double ?? single ?? bare?.replace(/\s#.*/, '').trim() ?? '';
    if (!isCredential(key, value)) continue;
    const unescaped = value.replace(/\\(["$`\\])/g, '$1');
    values.push(value, unescaped, ...value.split(/\\n|\r?\n/).filter((line) => line.length >= 16));
  }
  for (const [, password = ''] of text.matchAll(/\bpassword[ \t]+([^\s=:]\S*)/g)) {
    if (isCredential('password', password)) values.push(password);
  }
  for (const [, line = ''] of keyMaterial.matchAll(/^[ \t]*([^\s=:#]+={0,2})[ \t]*\r?$/gm)) {
    if (!/^[["]|=$/.test(line) || /^[A-Za-z0-9+/]{16,}=+$/.test(line)) {
      if (isCredential('key', line)) values.push(line);
    }
  }
  return [...new Set(values)].filter((value) => !/^-----[A-Z ]+-----$/.test(value));
}

/** The values of the environment's credentials. Commands never get them, but a file or a prompt may repeat one. */
export function environmentSecrets(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    const named = /(?:^|_)(?:KEY|APIKEY|SECRET|TOKEN|PASSWORD|PASSWD|PASS|CREDENTIALS?)(?:_|$)/i.test(name);
    const own = named && !name.startsWith('GIT_CONFIG_') && isCredential(name, value) ? [value] : [];
    return value.includes('://') ? [...own, ...urlPasswords(value)] : own;
  });
}

/** Whether a PEM file holds certificates and public keys, and nothing else of substance. */
export function isPublicCertificate(text: string): boolean {
  const rest = text.replace(
    /-----BEGIN ([A-Z ]{0,20}(?:CERTIFICATE|PUBLIC KEY)[A-Z ]{0,10})-----[^-]*-----END \1-----/g,
    '',
  );
  return rest.length < text.length && !rest.includes('-----BEGIN') && !/^[A-Za-z0-9+/]{40}/m.test(rest);
}
