#pragma once

// A message on a byte stream. It is followed by its CRC-32 and stands between two flags; a flag or
// an escape within is sent as an escape and the byte with bit 5 inverted, as in HDLC. A reader thus
// finds the next frame after any damage.

#include <stdbool.h>
#include <stdint.h>

enum { lifc_frame_flag = 0x7e, lifc_frame_escape = 0x7d, lifc_checksum_bytes = 4 };

/// Set `send` and `context`, then call `lifc_frame_begin`.
struct LifcFrameWriter {
  void (*send)(void* context, const uint8_t* bytes, uint32_t size);
  void* context;
  uint32_t checksum;
  uint32_t held;
  uint8_t buffer[1024];
};

void lifc_frame_begin(struct LifcFrameWriter* writer);
void lifc_frame_write(struct LifcFrameWriter* writer, const void* bytes, uint32_t size);
void lifc_frame_end(struct LifcFrameWriter* writer);

/// Set `buffer` and `capacity`, which must allow for the checksum, and zero the rest.
struct LifcFrameReader {
  uint8_t* buffer;
  uint32_t capacity;
  /// After `lifc_frame_whole`: the size of the message in the buffer.
  uint32_t message_bytes;
  uint32_t held;
  bool escaped;
};

enum LifcFrameEvent { lifc_frame_pending, lifc_frame_whole, lifc_frame_damaged };

/// Takes the stream's next byte. A frame that outgrows the buffer is damaged at once.
enum LifcFrameEvent lifc_frame_read(struct LifcFrameReader* reader, uint8_t byte);
