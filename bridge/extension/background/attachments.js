import { fetchFrom } from "../common/api.js";
import { sha256 } from "./digest.js";

// How many arguments `String.fromCharCode` is given at a time: well inside every engine's limit.
const CHUNK_BYTES = 0x8000;

/**
 * Downloads an attachment, checks it against its manifest, and encodes it for a message to a tab.
 * @param {Pairing} pairing
 * @param {Attachment} attachment
 * @returns {Promise<EncodedFile>}
 */
export async function download(pairing, { name, media_type, url, sha256: expected }) {
  const buffer = await (await fetchFrom(pairing, "GET", url)).arrayBuffer();
  if ((await sha256(buffer)) !== expected) throw new Error("An attachment arrived damaged.");
  const bytes = new Uint8Array(buffer);
  let binary = "";
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    binary += String.fromCharCode(...bytes.subarray(start, start + CHUNK_BYTES));
  }
  return { name, media_type, base64: btoa(binary) };
}
