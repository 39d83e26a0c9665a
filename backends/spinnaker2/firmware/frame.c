#include "frame.h"

/// The CRC-32 of zlib and Ethernet, four bits at a time to keep the table small.
static uint32_t add_to_checksum(uint32_t checksum, uint8_t byte) {
  static const uint32_t table[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac,
                                     0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
                                     0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                                     0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
  checksum ^= byte;
  checksum = checksum >> 4 ^ table[checksum & 15];
  return checksum >> 4 ^ table[checksum & 15];
}

/// What the register holds after a message and its own checksum.
static const uint32_t intact_residue = 0xdebb20e3;

void lifc_frame_begin(struct LifcFrameWriter* writer) {
  writer->checksum = UINT32_MAX;
  writer->buffer[0] = lifc_frame_flag;
  writer->held = 1;
}

void lifc_frame_write(struct LifcFrameWriter* writer, const void* bytes, uint32_t size) {
  uint32_t checksum = writer->checksum;
  uint32_t held = writer->held;
  for (uint32_t k = 0; k < size; ++k) {
    // Leaves room for an escaped byte and the closing flag.
    if (held + 3 > sizeof writer->buffer) {
      writer->send(writer->context, writer->buffer, held);
      held = 0;
    }
    uint8_t byte = ((const uint8_t*)bytes)[k];
    checksum = add_to_checksum(checksum, byte);
    if (byte == lifc_frame_flag || byte == lifc_frame_escape) {
      writer->buffer[held++] = lifc_frame_escape;
      byte ^= 0x20;
    }
    writer->buffer[held++] = byte;
  }
  writer->checksum = checksum;
  writer->held = held;
}

void lifc_frame_end(struct LifcFrameWriter* writer) {
  const uint32_t checksum = ~writer->checksum;
  lifc_frame_write(writer, &checksum, sizeof checksum);
  writer->buffer[writer->held++] = lifc_frame_flag;
  writer->send(writer->context, writer->buffer, writer->held);
}

enum LifcFrameEvent lifc_frame_read(struct LifcFrameReader* reader, uint8_t byte) {
  const bool escaped = reader->escaped;
  const uint32_t held = reader->held;
  reader->escaped = byte == lifc_frame_escape;
  if (byte == lifc_frame_escape) return lifc_frame_pending;
  if (byte != lifc_frame_flag && held < reader->capacity) {
    reader->buffer[reader->held++] = escaped ? byte ^ 0x20 : byte;
    return lifc_frame_pending;
  }
  reader->held = 0;
  if (held == 0) return lifc_frame_pending;
  if (byte != lifc_frame_flag || held < lifc_checksum_bytes) return lifc_frame_damaged;
  uint32_t checksum = UINT32_MAX;
  for (uint32_t k = 0; k < held; ++k) checksum = add_to_checksum(checksum, reader->buffer[k]);
  reader->message_bytes = held - lifc_checksum_bytes;
  return checksum == intact_residue ? lifc_frame_whole : lifc_frame_damaged;
}
