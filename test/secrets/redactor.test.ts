import fc from 'fast-check';
import { expect, test } from 'vitest';
import { REDACTION_MARGIN, Redactor } from '../../src/secrets/redactor.ts';

const VALUE = 'Hunter2/Hunter2"Z';
const PHRASE = 'Correct Horse\nBattery';
const GITHUB = ['ghp', 'A1'.repeat(18)].join('_');
const AWS = ['AKIA', 'Q7'.repeat(8)].join('');
const BEGIN = `-----BEGIN RSA ${'PRIVATE'} KEY-----`;
const END = `-----END RSA ${'PRIVATE'} KEY-----`;
const BODY = 'TUlJRQ'.padEnd(64, 'W');
const KEY = [BEGIN, BODY, BODY, 'WW==', END].join('\n');
const SECRETS = [VALUE, PHRASE, GITHUB, AWS, KEY];

function redactor(...more) {
  const result = new Redactor();
  for (const value of [VALUE, PHRASE, ...more]) result.add(value);
  return result;
}

function streamed(subject, text, sizes) {
  const stream = subject.stream();
  let output = '';
  for (let at = 0, turn = 0; at < text.length; turn++) {
    const size = sizes[turn % sizes.length];
    output += stream.push(text.slice(at, at + size));
    at += size;
  }
  return output + stream.end();
}

test.each([
  ['a known value', VALUE],
  ['its JSON spelling', JSON.stringify(VALUE).slice(1, -1)],
  ['its URL spelling', encodeURIComponent(VALUE)],
  ['a value with other line endings', PHRASE.replace('\n', '\r\n')],
  ['a GitHub token', GITHUB],
  ['an AWS key', AWS],
  ['an API key', ['sk', 'ant', 'a1'.repeat(20)].join('-')],
  ['a private key', KEY],
  ['a private key in JSON', KEY.replaceAll('\n', '\\n')],
  ['a private key in a diff', KEY.replaceAll('\n', '\n-')],
  ['a private key in joined literals', KEY.replaceAll('\n', '\\n" +\n  "')],
  ['a private key without its end', `${BEGIN}\n${BODY}`],
  ['an encrypted private key', KEY.replace('\n', '\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n')],
  ['a private key with a checksum', KEY.replace('WW==', 'WW==\n=AbCd')],
])('hides %s', (_, secret) => {
  expect(redactor().redact(`a (${secret}) b`)).toBe('a ([REDACTED]) b');
});

test('leaves short values and ordinary code alone', () => {
  const text = `PORT=3000 task-runner-configuration-loader sk-learn-compatible-estimators if (line === '${BEGIN}') {`;
  expect(redactor('3000').redact(text)).toBe(text);
});

test('values that overlap leave nothing between them', () => {
  expect(redactor('abcdefgh', 'efghijkl').redact('.abcdefghijkl.')).toBe('.[REDACTED].');
});

test('redacts keys and values throughout a JSON value', () => {
  expect(redactor().redactAll({ [GITHUB]: [1, null, { a: VALUE }] })).toEqual({
    '[REDACTED]': [1, null, { a: '[REDACTED]' }],
  });
});

test('redacting by line keeps the number of lines', () => {
  expect(redactor().redactLines(`a ${KEY} b`)).toBe(`a ${Array(5).fill('[REDACTED]').join('\n')} b`);
});

test('no cut leaks a part of a secret', () => {
  const subject = redactor();
  const filler = fc.constantFrom(' ', '\n', ' . ', ` ${'.'.repeat(REDACTION_MARGIN)} `);
  const parts = fc.array(fc.tuple(fc.constantFrom(...SECRETS), filler), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(parts, fc.nat(), fc.nat(250), fc.nat(250), (pieces, which, skip, length) => {
      const text = pieces.flat().join('');
      const start =
        pieces
          .slice(0, which % pieces.length)
          .flat()
          .join('').length + skip;
      for (const slice of [
        subject.redactSlice(text, start, start + length),
        subject.redactLines(text, start, start + length),
      ]) {
        expect(slice.replaceAll('[REDACTED]', '')).toMatch(/^[\s.]*$/);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a stream gives the same as the whole text, however it is split', () => {
  const subject = redactor('AKIA and more', '密码是x密码是x密码');
  const fragment = fc.constantFrom(
    '密码是x',
    '密码',
    ...SECRETS,
    BEGIN,
    END,
    BODY,
    'Correct ',
    'ghp_',
    'x',
    'WW',
    ' ',
    ' ',
    '\n',
    '\n',
    '-',
    '\\n',
  );
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.string({ unit: fragment, maxLength: 14, size: 'max' }), sizes, (text, chunks) => {
      expect(streamed(subject, text, chunks)).toBe(subject.redact(text));
    }),
    { seed: 2, numRuns: 1500 },
  );
});

test.each([
  ['tokens without white space', `${GITHUB},`.repeat(2000)],
  ['a value that overlaps itself without end', `${'a'.repeat(60_000)} b`],
  ['a key that is followed by much text', `${BEGIN}\n${`${BODY}\n`.repeat(190)}${'. '.repeat(30_000)}${KEY}`],
])('a stream does not hold back %s for ever, and still hides it', (_, text) => {
  const subject = redactor('aaaaaaaa');
  expect(streamed(subject, text, [997])).toBe(subject.redact(text));
  expect(subject.stream().push(text.slice(0, 50_000))).toContain('[REDACTED]');
});

test('a stream gives out finished words at once', () => {
  expect(redactor().stream().push('one two thr')).toBe('one two ');
  expect(redactor().stream().push('修好了。ab')).toBe('修好了。');
});

test.each([
  ['an escaped line break', 'one\\n'],
  ['a percent-encoded sign', 'token%3D'],
  ['a colour code', '\x1b[1;32m'],
])('hides a token that follows %s', (_, before) => {
  expect(redactor().redact(`${before}${GITHUB} ${before}${AWS}`)).toBe(`${before}[REDACTED] ${before}[REDACTED]`);
});

test('the inside of a word is no token, and hides none that follows', () => {
  expect(redactor().redact(`x${AWS} x${'glpat'}-a-${GITHUB}`)).toBe(`x${AWS} xglpat-a-[REDACTED]`);
});
