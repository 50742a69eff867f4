// Video through FFmpeg. cudasift/_video.py does the same for Python.
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <stdexcept>

#include "cudasift/limits.hpp"
#include "photo/codecs/module/parts.hpp"
#include "photo/jpeg_frame.hpp"

namespace cudasift::collection {
namespace {

struct Free {
  void operator()(AVFormatContext* container) const { avformat_close_input(&container); }
  void operator()(AVCodecContext* decoder) const { avcodec_free_context(&decoder); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Free>;

int Checked(int status) {
  if (status >= 0) return status;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  throw std::runtime_error(text.data());
}

// Anticlockwise. FFmpeg 6.1 moved the matrix, and the flag below.
int QuarterTurns(const AVStream* stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
  const AVPacketSideData* side = av_packet_side_data_get(
      stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  const std::uint8_t* matrix = side == nullptr ? nullptr : side->data;
#else
  const std::uint8_t* matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  const double degrees =
      matrix == nullptr ? 0 : av_display_rotation_get(reinterpret_cast<const std::int32_t*>(matrix));
  return std::isnan(degrees) ? 0 : static_cast<int>(std::lround(degrees / 90));
}

bool IsInterlaced(const AVFrame& frame) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
  return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  return frame.interlaced_frame != 0;
#endif
}

// FFmpeg has one log for the whole process. It is silent while any of these lives, and then as it was.
class Silence {
 public:
  Silence() {
    const std::lock_guard lock(mutex_);
    if (count_++ == 0) level_ = av_log_get_level();
    av_log_set_level(AV_LOG_QUIET);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) av_log_set_level(level_);
  }

 private:
  static inline std::mutex mutex_;
  static inline int count_ = 0;
  static inline int level_ = 0;
};

class FfmpegVideo : public VideoFile {
 public:
  explicit FfmpegVideo(const std::filesystem::path& file) {
    AVFormatContext* container = nullptr;
    Checked(avformat_open_input(&container, file.c_str(), nullptr, nullptr));
    container_.reset(container);
    Checked(avformat_find_stream_info(container, nullptr));
    const AVCodec* codec = nullptr;
    stream_ =
        container->streams[Checked(av_find_best_stream(container, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0))];
    decoder_.reset(avcodec_alloc_context3(codec));
    if (!decoder_ || !packet_ || !decoded_ || !converted_) throw std::bad_alloc();
    Checked(avcodec_parameters_to_context(decoder_.get(), stream_->codecpar));
    decoder_->thread_count = 0;  // one a core
    Checked(avcodec_open2(decoder_.get(), codec, nullptr));
    seconds_ = static_cast<double>(std::max<std::int64_t>(0, container->duration)) / AV_TIME_BASE;
  }

  // Other tracks, pauses and edits make an estimate wrong, so the count is exact once the packets have
  // lasted as long as the file says that it does.
  [[nodiscard]] std::size_t FrameCount() const override {
    constexpr double kWhole = 0.9;
    if (ended_ && last_second_ - first_second_ >= kWhole * seconds_) return frames_;
    if (stream_->nb_frames > 0) return stream_->nb_frames;
    const AVRational rate = stream_->avg_frame_rate;
    return rate.num > 0 && rate.den > 0 ? std::llround(seconds_ * av_q2d(rate)) : 0;
  }

  // A frame that cannot be decoded counts, and is passed over.
  VideoFrame Next() override {
    for (;;) {
      const int status = avcodec_receive_frame(decoder_.get(), decoded_.get());
      if (status == AVERROR_EOF || (ended_ && status == AVERROR(EAGAIN))) return {};
      if (status == AVERROR(EAGAIN)) {
        Feed();
        continue;
      }
      ++frames_;
      if (status == 0) return Converted(*decoded_);
    }
  }

  std::string EncodeJpeg(const VideoFrame& frame) override { return EncodeFrame(frame); }

 private:
  void Feed() {
    ended_ = av_read_frame(container_.get(), packet_.get()) < 0;
    if (ended_) {
      avcodec_send_packet(decoder_.get(), nullptr);
      return;
    }
    if (packet_->pts != AV_NOPTS_VALUE || packet_->dts != AV_NOPTS_VALUE) {
      const double tick = av_q2d(container_->streams[packet_->stream_index]->time_base);
      const double second =
          tick * static_cast<double>(packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts);
      first_second_ = std::min(first_second_, second);
      last_second_ = std::max(last_second_, second + tick * static_cast<double>(packet_->duration));
    }
    if (packet_->stream_index == stream_->index && packet_->size > 0 &&
        avcodec_send_packet(decoder_.get(), packet_.get()) < 0)
      ++frames_;
    av_packet_unref(packet_.get());
  }

  // Only the width is resampled, so that the two fields of an interlaced frame stay apart.
  VideoFrame Converted(AVFrame& from) {
    const AVRational aspect = av_guess_sample_aspect_ratio(container_.get(), stream_, &from);
    const double width = std::floor(from.width * (aspect.num > 0 ? av_q2d(aspect) : 1) + 0.5);
    VideoFrame frame{static_cast<int>(std::clamp<double>(width, 1, kMaxSide)), from.height, {}};
    frame.interlaced = IsInterlaced(from);
    frame.quarter_turns = QuarterTurns(stream_);

    scaler_.reset(sws_getCachedContext(scaler_.release(), from.width, from.height,
                                       static_cast<AVPixelFormat>(from.format), frame.width, frame.height,
                                       AV_PIX_FMT_BGR24, SWS_BICUBIC, nullptr, nullptr, nullptr));
    if (!scaler_) throw std::runtime_error("its pixel format is not read");
    constexpr int kOne = 1 << 16;  // of contrast and saturation
    const int* matrix = sws_getCoefficients(from.colorspace);
    sws_setColorspaceDetails(scaler_.get(), matrix, from.color_range == AVCOL_RANGE_JPEG ? 1 : 0, matrix, 1,
                             0, kOne, kOne);

    AVFrame& to = *converted_;  // with the padding that the scaler's vector code writes into
    if (to.width != frame.width || to.height != frame.height) {
      av_frame_unref(&to);
      to.width = frame.width;
      to.height = frame.height;
      to.format = AV_PIX_FMT_BGR24;
      Checked(av_frame_get_buffer(&to, 0));
    }
    Checked(sws_scale(scaler_.get(), from.data, from.linesize, 0, from.height, to.data, to.linesize));
    const std::size_t row_bytes = std::size_t{3} * frame.width;
    frame.bgr.reserve(row_bytes * frame.height);
    for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
      const std::uint8_t* row = to.data[0] + y * to.linesize[0];
      frame.bgr.insert(frame.bgr.end(), row, row + row_bytes);
    }
    return frame;
  }

  Silence silence_;
  Owned<AVFormatContext> container_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> decoder_;
  Owned<AVPacket> packet_{av_packet_alloc()};
  Owned<AVFrame> decoded_{av_frame_alloc()};
  Owned<AVFrame> converted_{av_frame_alloc()};
  Owned<SwsContext> scaler_;
  double seconds_ = 0;  // as stated
  double first_second_ = HUGE_VAL;
  double last_second_ = -HUGE_VAL;
  std::size_t frames_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<VideoFile> OpenVideo(const std::filesystem::path& file) {
  return std::make_unique<FfmpegVideo>(file);
}

}  // namespace cudasift::collection
