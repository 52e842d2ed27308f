import { StdinBuffer } from '@earendil-works/pi-tui/dist/stdin-buffer.js';
import { attempt } from '../../../base/errors.ts';
import { print } from '../../cli/output.ts';
import { inert } from '../../cli/terminal-text.ts';

export interface KeyboardListener {
  /** A key, or a whole paste between its markers. */
  key(data: string): void;
  background(isLight: boolean): void;
  hangUp(): void;
}

const PASTE_ON = '\x1b[?2004h';
const PASTE_OFF = '\x1b[?2004l';
const ASK_BACKGROUND = '\x1b]11;?\x1b\\';
/** The kitty keyboard protocol tells Shift-Enter from Enter, and Esc from the start of a sequence. */
const ASK_KEYS = '\x1b[?u';
const KEYS_ON = '\x1b[>1u';
const KEYS_OFF = '\x1b[<u';

/** Puts the terminal in raw mode and reads it. Gives the function that puts it back. */
export function listenToKeyboard(listener: KeyboardListener): () => void {
  const { stdin } = process;
  const sequences = new StdinBuffer();
  let keysAreOn = false;
  sequences.on('paste', (text) => listener.key(`\x1b[200~${inert(text.replace(/\r\n?/g, '\n'))}\x1b[201~`));
  sequences.on('data', (data) => {
    const code = data.startsWith('\x1b') ? data.slice(1) : '';
    const [, ...channels] = /^\]11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)/.exec(code) ?? [];
    if (channels.length > 0)
      listener.background(channels.reduce((sum, hex) => sum + Number.parseInt(hex, 16), 0) > 384);
    else if (!/^\[\?\d+u$/.test(code)) listener.key(data);
    else if (!keysAreOn) {
      keysAreOn = true;
      print(KEYS_ON);
    }
  });
  const onData = (text: string): void => sequences.process(text);
  stdin.setRawMode(true).setEncoding('utf8').on('data', onData).on('end', listener.hangUp).on('error', listener.hangUp);
  stdin.resume();
  print(PASTE_ON + ASK_BACKGROUND + ASK_KEYS);

  return () => {
    print(PASTE_OFF + (keysAreOn ? KEYS_OFF : ''));
    sequences.destroy();
    stdin.off('data', onData).off('end', listener.hangUp).off('error', listener.hangUp).pause();
    // It fails where the terminal has gone.
    attempt(() => stdin.setRawMode(false));
  };
}
