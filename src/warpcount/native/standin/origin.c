// Describes the calling thread to the server, whenever it differs from the last one. All of it runs in the turn.
#include "origin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_PART = 2 * LONGEST_ORIGIN_NAME + 64 };

static char current[LONGEST_ORIGIN], sent[LONGEST_ORIGIN];
static size_t size, sent_size;
static pthread_t sent_by;
static bool is_full;

static void add_text(const char *text) {
  size_t length = strnlen(text, LONGEST_ORIGIN_NAME);
  memcpy(current + size, text, length);
  current[size + length] = 0;
  size += length + 1;
}

static void add_number(word number) {
  char digits[24] = "", *start = digits + sizeof digits - 1;
  do *--start = '0' + number % 10;
  while (number /= 10);
  add_text(start);
}

void add_origin_part(int kind, word number, const char *first, const char *second) {
  if (is_full) return;
  is_full = size + 2 * LONGEST_PART > sizeof current;
  add_number(is_full ? ORIGIN_PART_OVERFLOW : kind);
  add_number(number);
  add_text(first);
  add_text(second);
}

// As UTF-8, in at most four bytes.
char *append_letter(char *to, uint32_t letter) {
  static const uint8_t openings[] = {0, 0xC0, 0xE0, 0xF0};
  if (letter > 0x10FFFF) letter = '?';
  int following = (letter > 0x7F) + (letter > 0x7FF) + (letter > 0xFFFF);
  *to++ = openings[following] | letter >> 6 * following;
  while (following--) *to++ = 0x80 | (letter >> 6 * following & 0x3F);
  return to;
}

static void describe_test(void) {
  const char *named = getenv("WARPCOUNT_TEST"), *ctest = getenv("WARPCOUNT_CTEST");
  const char *pytest = getenv("PYTEST_CURRENT_TEST");
  if (named && *named) add_origin_part(ORIGIN_PART_NAMED_TEST, 0, named, "");
  else if (ctest || pytest) add_origin_part(ORIGIN_PART_RUNNERS_TEST, 0, ctest ?: "", pytest ?: "");
}

const void *take_origin(Request *request) {
  size = 0, is_full = false;
  bool is_in_python = describe_python();
  describe_test();
  describe_ranges();
  if (size == sent_size && (!size || (sent_by == pthread_self() && !memcmp(current, sent, size)))) return NULL;
  sent_size = size, sent_by = pthread_self();
  *request = (Request){.call = INNER_CALL_ORIGIN, .size = size, .arguments = {is_in_python}};
  return memcpy(sent, current, size);
}

void forget_origin(void) { sent_size = 0; }
