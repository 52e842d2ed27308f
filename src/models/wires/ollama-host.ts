import { isLoopback } from '../http.ts';

const USUAL = 'http://127.0.0.1:11434';

/** Where Ollama listens on this machine. An OLLAMA_HOST elsewhere is no reason to send code there. */
export function localOllama({ OLLAMA_HOST: given = '' }: NodeJS.ProcessEnv): string {
  const host = given.trim().replace(/^:/, '127.0.0.1:');
  const address = host.includes('://') ? host : `http://${host}${/:\d+\/?$/.test(host) ? '' : ':11434'}`;
  if (!URL.canParse(address) || !isLoopback(new URL(address))) return USUAL;
  return new URL(address).href.replace('//0.0.0.0', '//127.0.0.1').replace('//[::]', '//[::1]').replace(/\/$/, '');
}
