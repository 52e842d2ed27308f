/** The start of one of the markers with which chat templates begin and end a message. U+FF5C is a full-width bar. */
const TOKEN = /<(?=[|\uff5c][^\s<>]{1,40}[|\uff5c]>|\/?(?:tool_response|start_of_turn|end_of_turn)>)/g;
/** Also where the marker is incomplete, as in a search pattern. */
const DEFUSED = /<\u200b(?=[|\uff5c]|\/?(?:tool_response|start_of_turn|end_of_turn))/g;

/** Servers honour such a marker anywhere in a prompt, but not with a U+200B in it. */
export function defuse(text: string): string {
  return text.replace(TOKEN, '<\u200b');
}

/** Takes that U+200B out of what the model has copied, unless the text that it is meant for has them too. */
export function withoutDefusing(text: string, meantFor = ''): string {
  return text.search(DEFUSED) >= 0 && meantFor.search(DEFUSED) < 0 ? text.replace(DEFUSED, '<') : text;
}
