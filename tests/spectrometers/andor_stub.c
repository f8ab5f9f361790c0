/* Andor's two libraries in miniature, with the vendor's signatures. It logs what it is sent. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { OK = 20002, SHAMROCK_OK = 20202, NO_NEW_DATA = 20024, IDLE = 20073, N_PIXELS = 8 };
static char sent[16384];
static int n_taken, n_read, n_kinetics;
static float exposure_s, centre_nm;

#define LOG(format, ...) \
    snprintf(sent + strlen(sent), sizeof sent - strlen(sent), "%s" format "\n", __func__, ##__VA_ARGS__)
#define NO_ARGUMENT(name) unsigned name(void) { LOG(""); return OK; }
#define ONE_INT(name) unsigned name(int a) { LOG(" %d", a); return OK; }
#define TWO_INTS(name, code) unsigned name(int a, int b) { LOG(" %d %d", a, b); return code; }
#define IMAGES(name, type, lowest) \
    unsigned name(int first, int last, type *out, uint32_t size, int *valid_first, int *valid_last) { \
        if (size != (uint32_t)(last - first + 1) * N_PIXELS) return 20069; \
        for (uint32_t i = 0; i < size; i++) out[i] = (type)(lowest + i); \
        *valid_first = first; *valid_last = n_read = last; \
        return OK; \
    }

const char *StubLog(void) { return sent; }

NO_ARGUMENT(ShutDown) NO_ARGUMENT(CoolerON) NO_ARGUMENT(CoolerOFF)
NO_ARGUMENT(PrepareAcquisition) NO_ARGUMENT(AbortAcquisition)
ONE_INT(SetFanMode) ONE_INT(SetCoolerMode) ONE_INT(SetTemperature) ONE_INT(SetADChannel)
ONE_INT(SetOutputAmplifier) ONE_INT(SetVSSpeed) ONE_INT(SetPreAmpGain) ONE_INT(SetEMAdvanced)
ONE_INT(SetEMGainMode) ONE_INT(SetEMCCDGain) ONE_INT(SetReadMode) ONE_INT(SetAcquisitionMode)
ONE_INT(SetTriggerMode) ONE_INT(SetNumberAccumulations)
TWO_INTS(SetHSSpeed, OK) TWO_INTS(SetSingleTrack, OK)
IMAGES(GetImages, int32_t, 100000) IMAGES(GetImages16, uint16_t, 60000)

unsigned Initialize(char *folder) { sent[0] = 0; LOG(" %s", folder); return OK; }
unsigned GetCameraSerialNumber(int *n) { *n = 24680; return OK; }
unsigned GetDetector(int *nx, int *ny) { *nx = N_PIXELS; *ny = 200; return OK; }
unsigned GetPixelSize(float *x, float *y) { *x = 16.5f; *y = 17.5f; return OK; }
unsigned GetStatus(int *state) { *state = IDLE; return OK; }
unsigned GetTemperatureF(float *celsius) { *celsius = -69.5f; return 20036; }
unsigned GetNumberHSSpeeds(int channel, int amplifier, int *n) { *n = 2; return OK; }
unsigned GetHSSpeed(int channel, int amplifier, int i, float *mhz) { *mhz = i ? 0.05f : 3; return OK; }
unsigned GetFastestRecommendedVSSpeed(int *i, float *us) { *i = 2; *us = 19; return OK; }
unsigned GetEMGainRange(int *low, int *high) { *low = 2; *high = 300; return OK; }
unsigned SetShutter(int a, int b, int c, int d) { LOG(" %d %d %d %d", a, b, c, d); return OK; }
unsigned SetExposureTime(float s) { exposure_s = s; LOG(" %g", s); return OK; }
unsigned SetKineticCycleTime(float s) { LOG(" %g", s); return OK; }
unsigned SetNumberKinetics(int n) { n_kinetics = n; return OK; }
unsigned StartAcquisition(void) { n_taken = n_read = 0; return OK; }
unsigned WaitForAcquisitionTimeOut(int ms) { n_taken = n_kinetics; return OK; }
unsigned GetTotalNumberImagesAcquired(int *n) { *n = n_taken; return OK; }

unsigned GetAcquisitionTimings(float *exposure, float *accumulate, float *kinetic) {
    *exposure = 2 * exposure_s; *accumulate = 3 * exposure_s; *kinetic = 4 * exposure_s;
    return OK;
}

unsigned GetNumberNewImages(int *first, int *last) {
    *first = n_read + 1; *last = n_taken;
    return n_read < n_taken ? OK : NO_NEW_DATA;
}

TWO_INTS(ShamrockSetGrating, SHAMROCK_OK) TWO_INTS(ShamrockSetShutter, SHAMROCK_OK)
TWO_INTS(ShamrockSetNumberPixels, SHAMROCK_OK)
unsigned ShamrockInitialize(char *ini) { LOG(" [%s]", ini); return SHAMROCK_OK; }
unsigned ShamrockClose(void) { LOG(""); return SHAMROCK_OK; }
unsigned ShamrockGetNumberDevices(int *n) { *n = 2; return SHAMROCK_OK; }
unsigned ShamrockShutterIsPresent(int d, int *present) { *present = 1; return SHAMROCK_OK; }
unsigned ShamrockGetGrating(int d, int *grating) { *grating = 1; return SHAMROCK_OK; }
unsigned ShamrockSetWavelength(int d, float nm) { centre_nm = nm; return SHAMROCK_OK; }
unsigned ShamrockGetWavelength(int d, float *nm) { *nm = centre_nm; return SHAMROCK_OK; }
unsigned ShamrockSetPixelWidth(int d, float um) { LOG(" %d %g", d, um); return SHAMROCK_OK; }

unsigned ShamrockSetAutoSlitWidth(int d, int slit, float um) {
    LOG(" %d %d %g", d, slit, um);
    return SHAMROCK_OK;
}

unsigned ShamrockGetGratingInfo(int d, int g, float *lines, char *blaze, int *home, int *offset) {
    *lines = 599.5f; strcpy(blaze, "750NM"); *home = *offset = 0;
    return SHAMROCK_OK;
}

unsigned ShamrockGetWavelengthLimits(int d, int g, float *low, float *high) {
    *low = 0; *high = 1400;
    return SHAMROCK_OK;
}

unsigned ShamrockGetCalibration(int d, float *nm, int n) {
    for (int i = 0; i < n; i++) nm[i] = centre_nm + 0.25f * i;
    return SHAMROCK_OK;
}
